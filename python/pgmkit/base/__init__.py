"""What every layer uses: options, messages, progress, memory and optional dependencies."""
