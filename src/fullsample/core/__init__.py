"""What every layer shares. Nothing here knows of any one method."""
