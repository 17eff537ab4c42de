"""Joins the ownership and order decisions into one list of edits, and applies it."""
