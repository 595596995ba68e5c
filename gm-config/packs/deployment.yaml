- id: py-debug-server
  name: Debugger open to the network
  technology: flask
  category: deployment
  type: antipattern
  description: 'Its console runs any Python for whoever reaches the port.'
  detection:
    fileTypes: [py]
    patterns:
      - '\.run\((?=.*\bdebug\s*=\s*True)(?=.*0\.0\.0\.0)'
  risks:
    - level: high
      mitigation: 'Take `debug` from the environment, and bind to loopback.'
  examples:
    - language: python
      bad: 'app.run(host="0.0.0.0", debug=True)'
      good: 'app.run(debug=settings.debug)'

- id: py-any-host
  name: Any Host header accepted
  technology: django
  category: deployment
  type: antipattern
  description: 'Links in mail, such as those that reset a password, can be made to point elsewhere.'
  tags: [settings]
  detection:
    fileTypes: [py]
    patterns:
      - '^ALLOWED_HOSTS\s*=\s*[\[(]\s*["'']\*["'']'
  risks:
    - level: medium
      mitigation: 'List the names of the site.'
  examples:
    - language: python
      bad: 'ALLOWED_HOSTS = ["*"]'
      good: 'ALLOWED_HOSTS = ["shop.example.com"]'

- id: py-no-timeout
  name: HTTP request with no timeout
  technology: python
  category: deployment
  type: antipattern
  description: '`requests` waits for ever on a server that stops answering.'
  tags: [api, fetch]
  detection:
    fileTypes: [py]
    patterns:
      - '\brequests\.(get|post|put|patch|delete|head)\(([^()]|\([^()]*\))*\)'
    excludePatterns:
      - 'timeout|\*\*'
  risks:
    - level: medium
      mitigation: 'Pass `timeout`.'
  examples:
    - language: python
      bad: 'reply = requests.get(url)'
      good: 'reply = requests.get(url, timeout=10)'

- id: docker-latest
  name: Base image with no fixed version
  technology: docker
  category: deployment
  type: antipattern
  description: 'The same commit builds differently from one day to the next.'
  tags: [container, dockerfile]
  detection:
    files: ['**/Dockerfile', '**/Dockerfile.*', '**/*.dockerfile', '**/Containerfile']
    patterns:
      - '^FROM\s+(--\S+\s+)?\S+:latest\b'
    excludePatterns:
      - '@sha256'
  risks:
    - level: medium
      mitigation: 'Name a version or a digest.'
  examples:
    - language: dockerfile
      bad: 'FROM node:latest'
      good: 'FROM node:22.11'

- id: docker-secret
  name: Secret baked into an image
  technology: docker
  category: deployment
  type: antipattern
  description: 'Anyone who can pull the image can read it.'
  tags: [container, dockerfile]
  detection:
    files: ['**/Dockerfile', '**/Dockerfile.*', '**/*.dockerfile', '**/Containerfile']
    patterns:
      - '^ENV\s+\w*(PASSWORD|SECRET|TOKEN|API_KEY)[= ]\s*["'']?[^\s"'']'
  risks:
    - level: high
      mitigation: 'Use a build secret, or set it when the container runs.'
  examples:
    - language: dockerfile
      bad: 'ENV NPM_TOKEN=$NPM_TOKEN'
      good: 'RUN --mount=type=secret,id=npm npm ci'

- id: docker-update-alone
  name: '`apt-get update` in a layer of its own'
  technology: docker
  category: deployment
  type: antipattern
  description: 'The layer is cached, so later installs use an old index and fail.'
  tags: [container, dockerfile]
  detection:
    files: ['**/Dockerfile', '**/Dockerfile.*', '**/*.dockerfile', '**/Containerfile']
    patterns:
      - '^RUN\s+apt(-get)?\s+(-\w+\s+)*update(\s+-\w+)*\s*$'
  risks:
    - level: low
      mitigation: 'Update and install in one `RUN`.'
  examples:
    - language: dockerfile
      bad: 'RUN apt-get update'
      good: 'RUN apt-get update && apt-get install -y git'

- id: docker-world-writable
  name: Files that anyone may write
  technology: docker
  category: deployment
  type: antipattern
  description: 'Any process in the container can replace them.'
  tags: [container, dockerfile, permission]
  detection:
    files: ['**/Dockerfile', '**/Dockerfile.*', '**/*.dockerfile', '**/Containerfile']
    patterns:
      - '\bchmod\s+(-R\s+)?0?777\b'
  risks:
    - level: medium
      mitigation: 'Give them to the user who needs them, with `chown`.'
  examples:
    - language: dockerfile
      bad: 'RUN chmod -R 777 /app'
      good: 'RUN chown -R app /app'

- id: k8s-privileged
  name: A privileged container
  technology: yaml
  category: deployment
  type: antipattern
  description: 'It has the devices of the host and every capability.'
  tags: [kubernetes, compose]
  detection:
    fileTypes: [yaml, yml]
    patterns:
      - '^\s*privileged:\s*true\b'
  risks:
    - level: high
      mitigation: 'Add only the capabilities that it needs.'
  examples:
    - language: yaml
      bad: 'privileged: true'
      good: 'privileged: false'

- id: actions-write-all
  name: A workflow with every permission
  technology: github-actions
  category: deployment
  type: antipattern
  description: 'Any step that is subverted can push code and publish releases.'
  tags: [workflow, ci]
  detection:
    files: ['.github/workflows/*']
    patterns:
      - '^\s*permissions:\s*write-all'
  risks:
    - level: medium
      mitigation: 'List the permissions that it needs.'
  examples:
    - language: yaml
      bad: 'permissions: write-all'
      good: |
        permissions:
          contents: read

- id: tf-public-bucket
  name: A bucket that anyone may write
  technology: terraform
  category: deployment
  type: antipattern
  description: 'Anyone can fill it or replace what it serves.'
  tags: [s3, storage]
  detection:
    fileTypes: [tf]
    patterns:
      - '\bacl\s*=\s*"public-read-write"'
  risks:
    - level: high
      mitigation: 'Keep it private, and grant access by policy.'
  examples:
    - language: terraform
      bad: 'acl = "public-read-write"'
      good: 'acl = "private"'

- id: tf-public-database
  name: A database open to the internet
  technology: terraform
  category: deployment
  type: antipattern
  description: 'Only its password then stands between it and everyone.'
  tags: [rds]
  detection:
    fileTypes: [tf]
    patterns:
      - '\bpublicly_accessible\s*=\s*true'
  risks:
    - level: high
      mitigation: 'Keep it in a private subnet.'
  examples:
    - language: terraform
      bad: 'publicly_accessible = true'
      good: 'publicly_accessible = false'

- id: sh-remove-unset
  name: '`rm -r` that an empty variable turns on the root'
  technology: shell
  category: deployment
  type: antipattern
  description: 'If the variable is unset, the path starts at `/`.'
  tags: [clean, delete]
  detection:
    fileTypes: [sh, bash]
    patterns:
      - '\brm\s+-\w*r\w*\s+"?\$\{?\w+\}?"?/\*(\s|$)'
  risks:
    - level: high
      mitigation: 'Write `"${DIR:?}"`, which stops on an empty value.'
  examples:
    - language: shell
      bad: 'rm -rf "$BUILD"/*'
      good: 'rm -rf "${BUILD:?}"/*'
