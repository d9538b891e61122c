- id: semdsl-fmt
  name: semdsl fmt
  description: Format programs in place.
  entry: semdsl fmt
  language: python
  files: \.semdsl$
  require_serial: true

- id: semdsl-lint
  name: semdsl lint
  description: Check programs for syntax errors, likely mistakes and design-rule violations.
  entry: semdsl lint
  language: python
  files: \.semdsl$
  require_serial: true
