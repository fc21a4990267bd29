"""What every layer uses: errors, options, messages, progress, memory and files."""
