"""First matrix files: from a project, from its tox configuration, or from a template."""
