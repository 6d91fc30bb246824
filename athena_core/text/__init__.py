"""Plain text tools that recall and distillation share."""
