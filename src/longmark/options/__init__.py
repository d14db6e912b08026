"""Every option, declared once for Python, the command line and study.toml. Imports no numerical library."""
