"""What the columns of one sheet mean: their roles and codes, and which of them are features."""
