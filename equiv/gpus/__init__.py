"""What vendors say of their hardware and runtimes, as tables.

The name of a new GPU goes in `targets`, and a new toolkit, driver or runtime release is a row in `floors`.
"""
