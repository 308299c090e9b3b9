"""How incidents, answers and pages at night go over days and weeks."""
