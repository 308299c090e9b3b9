"""Small pieces that know nothing of the layers above."""
