"""Precedence, severity, coverage, acceptance and the verdict: all policy, for every command."""
