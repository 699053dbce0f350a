"""Charts as SVG. They use attributes only, so they pass a strict CSP and stand alone as files."""
