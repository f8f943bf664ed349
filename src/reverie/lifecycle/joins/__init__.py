"""Joining the projects that are one repository, such as the worktrees that were gone before they were imported."""
