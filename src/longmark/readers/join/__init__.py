"""From understood tables to a Cohort: one id and one clock a subject, and each modality on its own days."""
