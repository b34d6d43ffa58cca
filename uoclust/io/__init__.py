"""Tables, archives, audio and RTTM: everything that touches a file."""
