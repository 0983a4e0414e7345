"""The public calls. Each joins the layers above it, and holds no arithmetic of its own."""
