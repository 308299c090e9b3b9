"""The pages for saved templates, and the editor that a rule's form shares with them."""
