"""Models, hosted or embedded, all through litellm."""
