"""What vendors say of their hardware and runtimes, as tables."""
