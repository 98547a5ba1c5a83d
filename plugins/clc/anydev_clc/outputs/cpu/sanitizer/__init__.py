"""Makes a debug kernel tell the host's sanitizer of its accesses, barriers and fences.

`accesses` says what each access may reach and what it means, `lanes` follows loaded numbers to
where they are used, `instrumenting` adds the calls, and `interface` is what those call.
"""
