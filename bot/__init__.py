"""All that knows Feishu or faces outward."""
