"""Lists the skills, and lets admins enable, disable, install and remove them."""
