version: v2
modules:
  - path: .
    includes: [messages]
lint:
  use: [STANDARD]
  except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
