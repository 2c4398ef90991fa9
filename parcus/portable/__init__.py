"""What an exported model runs on. It gets a copy of this folder, so nothing here imports parcus."""
