"""The layout, stylesheet, charts and error pages that all apps share."""
