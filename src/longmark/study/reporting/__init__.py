"""Every statistic that the report shows, beyond the tables of `Results`."""
