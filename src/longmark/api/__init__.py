"""The public function behind each command: read, compute, write. Each module imports only what its command needs."""
