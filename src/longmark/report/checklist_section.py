"""The section on the items of TRIPOD+AI."""

from longmark.report.pieces import Section, Table

# Each item's number and topic, where the report answers it, and what is left to the authors.
CHECKLIST = (
    ("1-4 Title, abstract, background, objectives", "", "All"),
    ("5 Data", "", "Sources, and dates of recruitment"),
    ("6 Participants", "Who was studied", "Setting, eligibility and treatments"),
    ("7 Data preparation", "Methods; Exclusions and notes", "What was done before longmark"),
    ("8 Outcome", "Methods", "How it was assessed, by whom, and blinding"),
    ("9 Predictors", "Predictors and missing values", "Why these, and how they were measured"),
    ("10 Sample size", "", "Why it suffices"),
    ("11 Missing data", "Methods; Predictors and missing values", "Why values are missing"),
    ("12 Analytical methods", "Methods", ""),
    ("13 Class imbalance", "Methods, for a task of classes", ""),
    ("14 Fairness", "Subgroups, where the data has them", "Any steps taken"),
    ("15 Model output", "Methods", "Why a threshold suits its use"),
    (
        "16 Training against evaluation",
        "Features that differ, with a test cohort",
        "Differences in setting and outcome",
    ),
    ("17-19 Ethics, open science, patient involvement", "", "All; study.toml reruns the study"),
    ("20 Participants", "Who was studied", "Key dates"),
    ("21 Model development", "Who was studied", ""),
    ("22 Model specification", "Biomarkers", "Sharing the model that longmark fit stores"),
    ("23 Model performance", "How the methods compare; A closer look", ""),
    ("24 Model updating", "", "Any that was done"),
    ("25-27 Interpretation, limitations, usability", "", "All"),
)


def checklist() -> Section:
    caption = "The items of TRIPOD+AI (Collins et al., BMJ 2024), and who answers them."
    header = ["Item", "In this report", "Left to the authors"]
    return Section("Reporting checklist", [Table("tripod-ai", "TRIPOD+AI", caption, header, CHECKLIST, labels=3)])
