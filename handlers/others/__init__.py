"""What no other skill takes: small talk, the LLM if there is one, and help."""
