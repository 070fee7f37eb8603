"""What the bridges to both real engines share."""
