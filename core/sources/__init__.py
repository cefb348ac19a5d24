"""Where documents come from, and keeping the store in step with them."""
