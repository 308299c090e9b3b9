"""The audit trail: who acknowledged, who changed what, and who signed in."""
