"""The trends of a week, sent by mail or chat."""
