- id: py-shell-injection
  name: Shell command built from values
  technology: python
  category: security
  type: antipattern
  description: 'A value that holds a space, a quote or a semicolon becomes part of the command.'
  tags: [subprocess, process, exec]
  detection:
    fileTypes: [py]
    patterns:
      - '\bos\.(system|popen)\(\s*(f["''].*\{|["''].*["'']\s*(%|\+|\.format\())'
      - '\bsubprocess\.\w+\(\s*(f["''].*\{|["''].*["'']\s*(%|\+|\.format\()).*shell\s*=\s*True'
    excludePatterns:
      - '\bquote\('
  risks:
    - level: high
      mitigation: 'Pass a list of arguments, without a shell.'
  examples:
    - language: python
      bad: 'subprocess.run(f"convert {name} out.png", shell=True)'
      good: 'subprocess.run(["convert", name, "out.png"])'

- id: py-sql-injection
  name: SQL built from values
  technology: python
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [py]
    patterns:
      - '\b(execute|executemany|raw|text)\(\s*f["''].*(?i:(?:=|\bLIKE|\bVALUES\s*\()\s*)[''"%]*\{'
      - '\b(execute|executemany|raw|text)\(\s*"[^"]*(?i:(?:=|\bLIKE|\bVALUES\s*\()\s*)(''%s''[^"]*"\s*%|''?\{\w*\}[^"]*"\.format\(|''?"\s*\+)'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: python
      bad: 'cursor.execute(f"SELECT * FROM users WHERE name = ''{name}''")'
      good: 'cursor.execute("SELECT * FROM users WHERE name = %s", [name])'

- id: py-eval-request
  name: Request data run as code
  technology: python
  category: security
  type: antipattern
  description: 'Whoever sends the request chooses the code.'
  tags: [eval, expression]
  detection:
    fileTypes: [py]
    patterns:
      - '(?<![\w.])(eval|exec)\(.*\b(request\.|input\()'
  risks:
    - level: critical
      mitigation: 'Parse the data, as with `json.loads` or `ast.literal_eval`.'
  examples:
    - language: python
      bad: 'total = eval(request.args["sum"])'
      good: 'total = ast.literal_eval(request.args["sum"])'

- id: py-yaml-load
  name: YAML loaded with a loader that runs code
  technology: python
  category: security
  type: antipattern
  description: 'A document can build any Python object, and so call any function.'
  tags: [deserialize]
  detection:
    fileTypes: [py]
    patterns:
      - '\byaml\.(unsafe_load\(|load(_all)?\([^,()]*(\([^()]*\))?\))'
      - '\byaml\.load(_all)?\(.*\byaml\.(Unsafe|C)?Loader\b'
  risks:
    - level: high
      mitigation: 'Use `yaml.safe_load`.'
  examples:
    - language: python
      bad: 'config = yaml.load(stream)'
      good: 'config = yaml.safe_load(stream)'

- id: py-pickle-request
  name: Outside data unpickled
  technology: python
  category: security
  type: antipattern
  description: 'A pickle can call any function as it loads.'
  tags: [pickle, deserialize]
  detection:
    fileTypes: [py]
    patterns:
      - '\bpickle\.loads?\(.*\b(request\.|response\.|\.recv\(|urlopen\()'
  risks:
    - level: critical
      mitigation: 'Use JSON for data that crosses a trust boundary.'
  examples:
    - language: python
      bad: 'cart = pickle.loads(request.data)'
      good: 'cart = json.loads(request.data)'

- id: py-tls-unverified
  name: TLS certificate left unchecked
  technology: python
  category: security
  type: antipattern
  description: 'Anyone on the path can then pose as the server.'
  tags: [https, ssl]
  detection:
    fileTypes: [py]
    patterns:
      - '\b(requests|httpx|session)\.\w+\(.*\bverify\s*=\s*False'
      - '\bssl\._create_unverified_context\b'
  risks:
    - level: high
      mitigation: 'Keep verification on, and trust a private CA by its certificate.'
  examples:
    - language: python
      bad: 'requests.get(url, verify=False, timeout=5)'
      good: 'requests.get(url, verify="ca.pem", timeout=5)'

- id: py-mktemp
  name: Temporary name taken before the file
  technology: python
  category: security
  type: antipattern
  description: 'Another process can create the file between the name and the open.'
  detection:
    fileTypes: [py]
    patterns:
      - '\btempfile\.mktemp\('
  risks:
    - level: medium
      mitigation: 'Use `tempfile.NamedTemporaryFile` or `mkstemp`.'
  examples:
    - language: python
      bad: 'path = tempfile.mktemp()'
      good: 'handle, path = tempfile.mkstemp()'

- id: py-jwt-unverified
  name: JWT signature left unchecked
  technology: python
  category: security
  type: antipattern
  description: 'Anyone can write a token with any claims.'
  tags: [login, authentication]
  detection:
    fileTypes: [py]
    patterns:
      - '\bjwt\.decode\(.*(verify\s*=\s*False|verify_signature["'']\s*:\s*False)'
  risks:
    - level: high
      mitigation: 'Decode with the key and a list of algorithms.'
  examples:
    - language: python
      bad: 'claims = jwt.decode(token, options={"verify_signature": False})'
      good: 'claims = jwt.decode(token, key, algorithms=["RS256"])'

- id: py-weak-random
  name: Secret made by a predictable generator
  technology: python
  category: security
  type: antipattern
  description: 'The `random` module can be replayed from a few of its outputs.'
  tags: [token, password]
  detection:
    fileTypes: [py]
    patterns:
      - '(?i:\b\w*(password|secret|token|nonce|otp|salt|api_key)\w*)\s*=[^=].*\brandom\.(choices?|randint|random|getrandbits|sample)\('
    excludePatterns:
      - 'SystemRandom'
  risks:
    - level: high
      mitigation: 'Use the `secrets` module.'
  examples:
    - language: python
      bad: 'token = "".join(random.choices(LETTERS, k=32))'
      good: 'token = secrets.token_urlsafe(32)'

- id: py-password-digest
  name: Password stored with a fast hash
  technology: python
  category: security
  type: antipattern
  description: 'Billions of guesses a second can be tried against it.'
  tags: [login]
  detection:
    fileTypes: [py]
    patterns:
      - '\bhashlib\.(md5|sha1|sha256)\(\s*\w*(?i:passw)'
  risks:
    - level: high
      mitigation: 'Use `hashlib.scrypt`, argon2 or bcrypt.'
  examples:
    - language: python
      bad: 'stored = hashlib.md5(password.encode()).hexdigest()'
      good: 'stored = hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)'

- id: py-mark-safe
  name: Values marked as safe HTML
  technology: django
  category: security
  type: antipattern
  description: 'The values are not escaped, so they can hold a script.'
  tags: [xss, template]
  detection:
    fileTypes: [py]
    patterns:
      - '\bmark_safe\(\s*f["''].*\{'
    excludePatterns:
      - 'escape\('
  risks:
    - level: high
      mitigation: 'Use `format_html`.'
  examples:
    - language: python
      bad: 'mark_safe(f"<b>{user.name}</b>")'
      good: 'format_html("<b>{}</b>", user.name)'

- id: py-template-string
  name: Template built from values
  technology: flask
  category: security
  type: antipattern
  description: 'A value can hold template syntax, which runs on the server.'
  tags: [jinja]
  detection:
    fileTypes: [py]
    patterns:
      - '\brender_template_string\(\s*(f["'']|.*["'']\s*(%|\+|\.format\())'
  risks:
    - level: critical
      mitigation: 'Keep the template constant, and pass the values as its context.'
  examples:
    - language: python
      bad: 'render_template_string(f"Hello {name}")'
      good: 'render_template_string("Hello {{ name }}", name=name)'

- id: js-shell-injection
  name: Shell command built from values
  technology: javascript
  category: security
  type: antipattern
  description: 'A value that holds a space, a quote or a semicolon becomes part of the command.'
  tags: [process, exec]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '((?<![\w.])|\b(cp|child_process|childProcess)\.)exec(Sync)?\(\s*(`[^`]*\$\{|["''][^"'']*["'']\s*\+)'
  risks:
    - level: high
      mitigation: 'Use `execFile` or `spawn` with a list of arguments.'
  examples:
    - language: javascript
      bad: 'execSync(`git checkout ${branch}`);'
      good: 'execFileSync("git", ["checkout", branch]);'

- id: js-sql-injection
  name: SQL built from values
  technology: javascript
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\.(query|execute|raw|prepare|\$queryRawUnsafe)\(\s*`\s*(?i:select|insert|update|delete)\b.*(?i:(?:=|\bLIKE|\bVALUES\s*\()\s*)[''"%]*\$\{'
      - '\.(query|execute|raw|prepare)\(\s*["'']\s*(?i:select|insert|update|delete)\b.*=\s*[''"]{1,2}\s*\+'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: javascript
      bad: 'db.query(`SELECT * FROM users WHERE id = ${id}`);'
      good: 'db.query("SELECT * FROM users WHERE id = $1", [id]);'

- id: js-eval-request
  name: Request data run as code
  technology: javascript
  category: security
  type: antipattern
  description: 'Whoever sends the request chooses the code.'
  tags: [eval, expression]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '(?<![\w.])(eval|new Function)\(.*\b(req|request)\.(body|query|params)'
  risks:
    - level: critical
      mitigation: 'Parse the data, as with `JSON.parse` or `Number`.'
  examples:
    - language: javascript
      bad: 'const tax = eval(req.body.tax);'
      good: 'const tax = Number(req.body.tax);'

- id: js-inner-html
  name: Values written into a page as HTML
  technology: javascript
  category: security
  type: antipattern
  description: 'A value can hold a script.'
  tags: [xss, dom, render]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\b(inner|outer)HTML\s*\+?=\s*(`[^`]*<[^`]*\$\{|["''][^"'']*<[^"'']*["'']\s*\+\s*[a-z])'
    excludePatterns:
      - '(?i)escape|sanitize'
  risks:
    - level: high
      mitigation: 'Set `textContent`, or build the elements.'
  examples:
    - language: javascript
      bad: 'item.innerHTML = `<b>${name}</b>`;'
      good: 'item.textContent = name;'

- id: js-tls-unverified
  name: TLS certificate left unchecked
  technology: javascript
  category: security
  type: antipattern
  description: 'Anyone on the path can then pose as the server.'
  tags: [https, ssl]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\brejectUnauthorized\s*:\s*false'
      - '\bNODE_TLS_REJECT_UNAUTHORIZED\s*=\s*["'']?0'
  risks:
    - level: high
      mitigation: 'Keep verification on, and trust a private CA by its certificate.'
  examples:
    - language: javascript
      bad: 'new https.Agent({ rejectUnauthorized: false });'
      good: 'new https.Agent({ ca });'

- id: js-weak-random
  name: Secret made by a predictable generator
  technology: javascript
  category: security
  type: antipattern
  description: '`Math.random` can be replayed from a few of its outputs.'
  tags: [token, password]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '(?i:\b\w*(password|secret|otp|salt|apikey|(reset|session|auth|access|csrf|api)_?token)\w*)\s*[=:][^=].*\bMath\.random\('
  risks:
    - level: high
      mitigation: 'Use `crypto.randomUUID` or `crypto.randomBytes`.'
  examples:
    - language: javascript
      bad: 'const resetToken = Math.random().toString(36);'
      good: 'const resetToken = crypto.randomUUID();'

- id: js-cipher-without-iv
  name: Encryption with no IV
  technology: javascript
  category: security
  type: antipattern
  description: '`createCipher` gives equal messages equal ciphertexts, and Node 22 removed it.'
  tags: [encrypt]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bcrypto\.create(De)?[cC]ipher\('
  risks:
    - level: high
      mitigation: 'Use `createCipheriv` with a random IV.'
  examples:
    - language: javascript
      bad: 'crypto.createCipher("aes-256-cbc", key);'
      good: 'crypto.createCipheriv("aes-256-gcm", key, iv);'

- id: js-open-redirect
  name: Redirect to an address from the request
  technology: express
  category: security
  type: antipattern
  description: 'A link to your site can then lead anywhere.'
  tags: [login]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bres\.redirect\(\s*(\d+\s*,\s*)?req\.(query|body|params)\b'
  risks:
    - level: medium
      mitigation: 'Check the target against a list of your own paths.'
  examples:
    - language: javascript
      bad: 'res.redirect(req.query.next);'
      good: 'res.redirect(pages.get(req.query.next) ?? "/");'

- id: js-path-traversal
  name: File path from the request
  technology: javascript
  category: security
  type: antipattern
  description: 'A path with `..` reaches any file of the server.'
  tags: [upload, download]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\b(sendFile|readFile|readFileSync|createReadStream|createWriteStream|unlink|unlinkSync)\([^,]*\b(req\.(query|body|params)\b|path\.(join|resolve)\(.*\breq\.(query|body|params)\b)'
    excludePatterns:
      - '\broot\b|basename'
  risks:
    - level: high
      mitigation: 'Use the `root` option of `sendFile`, or check the resolved path.'
  examples:
    - language: javascript
      bad: 'res.sendFile(path.join(dir, req.params.name));'
      good: 'res.sendFile(req.params.name, { root: dir });'

- id: js-cors-credentials
  name: Credentials allowed from any origin
  technology: cors
  category: security
  type: antipattern
  description: 'Any site can then read the replies that a signed-in user gets.'
  tags: [cors]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bcors\(\s*\{(?=.*\borigin:\s*true)(?=.*\bcredentials:\s*true)'
  risks:
    - level: high
      mitigation: 'List the origins.'
  examples:
    - language: javascript
      bad: 'app.use(cors({ origin: true, credentials: true }));'
      good: 'app.use(cors({ origin: [site], credentials: true }));'

- id: go-tls-unverified
  name: TLS certificate left unchecked
  technology: go
  category: security
  type: antipattern
  description: 'Anyone on the path can then pose as the server.'
  tags: [https, ssl]
  detection:
    fileTypes: [go]
    patterns:
      - '\bInsecureSkipVerify\s*[:=]\s*true'
  risks:
    - level: high
      mitigation: 'Keep verification on, and trust a private CA by its certificate.'
  examples:
    - language: go
      bad: 'var config = tls.Config{InsecureSkipVerify: true}'
      good: 'var config = tls.Config{RootCAs: pool}'

- id: go-sql-injection
  name: SQL built from values
  technology: go
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [go]
    patterns:
      - '\bSprintf\(\s*["`]\s*(?i:select|insert|update|delete)\b.*(?i:(?:=|\bLIKE|\bVALUES\s*\()\s*)(''%[sv]''|%s)'
      - '\.(Query|QueryRow|Exec)(Context)?\(.*"\s*(?i:select|insert|update|delete)\b[^"]*=\s*''?"\s*\+'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: go
      bad: 'var query = fmt.Sprintf("SELECT * FROM users WHERE name = ''%s''", name)'
      good: 'var rows, err = db.Query("SELECT * FROM users WHERE name = $1", name)'

- id: go-shell-injection
  name: Shell command built from values
  technology: go
  category: security
  type: antipattern
  description: 'A value that holds a space, a quote or a semicolon becomes part of the command.'
  tags: [process, exec]
  detection:
    fileTypes: [go]
    patterns:
      - '\bexec\.Command(Context)?\(.*"(/bin/)?(ba)?sh",\s*"-c",\s*(fmt\.Sprintf\(|"[^"]*"\s*\+)'
  risks:
    - level: high
      mitigation: 'Run the program itself, with a list of arguments.'
  examples:
    - language: go
      bad: 'var job = exec.Command("sh", "-c", "convert "+name)'
      good: 'var job = exec.Command("convert", name)'

- id: java-sql-injection
  name: SQL built from values
  technology: java
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [java]
    patterns:
      - '\b(executeQuery|executeUpdate|execute|prepareStatement|createQuery|createNativeQuery)\(\s*"\s*(?i:select|insert|update|delete|from)\b[^"]*=\s*''?"\s*\+'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: java
      bad: 'class A { void f() { s.executeQuery("SELECT * FROM users WHERE name = ''" + name + "''"); } }'
      good: 'class A { void f() { c.prepareStatement("SELECT * FROM users WHERE name = ?"); } }'

- id: java-ecb
  name: Encryption in ECB mode, or with DES
  technology: java
  category: security
  type: antipattern
  description: 'Equal blocks give equal ciphertexts, and `AES` alone means ECB.'
  tags: [encrypt]
  detection:
    fileTypes: [java]
    patterns:
      - '\bCipher\.getInstance\(\s*"(AES"|AES/ECB|DES\b)'
  risks:
    - level: high
      mitigation: 'Use `AES/GCM/NoPadding`.'
  examples:
    - language: java
      bad: 'class A { Cipher c = Cipher.getInstance("AES"); }'
      good: 'class A { Cipher c = Cipher.getInstance("AES/GCM/NoPadding"); }'

- id: rs-tls-unverified
  name: TLS certificate left unchecked
  technology: rust
  category: security
  type: antipattern
  description: 'Anyone on the path can then pose as the server.'
  tags: [https, ssl]
  detection:
    fileTypes: [rs]
    patterns:
      - '\bdanger_accept_invalid_(certs|hostnames)\(true\)'
  risks:
    - level: high
      mitigation: 'Keep verification on, and trust a private CA by its certificate.'
  examples:
    - language: rust
      bad: 'fn f() { Client::builder().danger_accept_invalid_certs(true); }'
      good: 'fn f() { Client::builder().add_root_certificate(ca); }'

- id: rs-sql-injection
  name: SQL built from values
  technology: rust
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [rs]
    patterns:
      - '\bformat!\(\s*"\s*(?i:select|insert|update|delete)\b.*(?i:(?:=|\bLIKE|\bVALUES\s*\()\s*)''%?\{'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: rust
      bad: 'fn f() { query(&format!("SELECT * FROM users WHERE name = ''{name}''")); }'
      good: 'fn f() { query("SELECT * FROM users WHERE name = $1").bind(name); }'

- id: c-unbounded-read
  name: Input read with no limit
  technology: c
  category: security
  type: antipattern
  description: 'A long line writes past the end of the buffer.'
  tags: [buffer, overflow]
  detection:
    fileTypes: [c, h, cc, cpp]
    patterns:
      - '(?<![\w.>:])gets\('
      - '\b(scanf\(|fscanf\(\s*\w+\s*,)\s*"[^"]*%s'
  risks:
    - level: critical
      mitigation: 'Use `fgets`, or give `%s` a width.'
  examples:
    - language: c
      bad: 'void f(void) { char name[32]; scanf("%s", name); }'
      good: 'void f(void) { char name[32]; scanf("%31s", name); }'

- id: c-format-string
  name: Data used as a format string
  technology: c
  category: security
  type: antipattern
  description: 'A `%n` or `%s` in the data writes or reads memory.'
  detection:
    fileTypes: [c, h, cc, cpp]
    patterns:
      - '\b(printf\(|fprintf\(\s*std(err|out)\s*,)\s*(argv\[\w+\]|buf\w*|line|input)\s*\)'
  risks:
    - level: high
      mitigation: 'Give the format yourself: `printf("%s", text)`.'
  examples:
    - language: c
      bad: 'void f(char *line) { printf(line); }'
      good: 'void f(char *line) { printf("%s", line); }'

- id: php-sql-injection
  name: SQL built from the request
  technology: php
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [php]
    patterns:
      - '\b(mysqli?_query|query|exec)\(.*(?i:select|insert|update|delete)\b.*\$_(GET|POST|REQUEST|COOKIE)\b'
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: php
      bad: '$db->query("SELECT * FROM users WHERE id = " . $_GET[''id'']);'
      good: '$db->prepare("SELECT * FROM users WHERE id = ?")->execute([$_GET[''id'']]);'

- id: php-request-as-code
  name: Request data run or unserialised
  technology: php
  category: security
  type: antipattern
  description: 'Whoever sends the request chooses what runs.'
  detection:
    fileTypes: [php]
    patterns:
      - '\b(eval|unserialize|system|shell_exec|passthru|include|require)\s*\(?[^;]*\$_(GET|POST|REQUEST|COOKIE)\b'
    excludePatterns:
      - 'escapeshell'
  risks:
    - level: critical
      mitigation: 'Use `json_decode`, or check the value against a list.'
  examples:
    - language: php
      bad: '$cart = unserialize($_COOKIE[''cart'']);'
      good: '$cart = json_decode($_COOKIE[''cart''], true);'

- id: rb-sql-injection
  name: SQL built from the request
  technology: ruby
  category: security
  type: antipattern
  description: 'A value that holds a quote becomes part of the statement.'
  tags: [query, database]
  detection:
    fileTypes: [rb]
    patterns:
      - '\b(where|order|find_by_sql|execute|joins)\(?\s*"[^"]*#\{params\['
  risks:
    - level: critical
      mitigation: 'Pass the values as bound parameters.'
  examples:
    - language: ruby
      bad: 'User.where("name = ''#{params[:name]}''")'
      good: 'User.where(name: params[:name])'

- id: actions-script-injection
  name: Outside text pasted into a script
  technology: github-actions
  category: security
  type: antipattern
  description: 'A title or branch name can hold shell syntax, which runs with the token of the workflow.'
  tags: [workflow, ci]
  detection:
    files: ['.github/workflows/*']
    patterns:
      - '(run:|echo |git |gh ).*\$\{\{\s*github\.(head_ref|event\.(issue|pull_request|comment|review|discussion|head_commit)\.(title|body|message|head\.ref))\s*\}\}'
  risks:
    - level: critical
      mitigation: 'Put it in `env`, and use the variable in quotes.'
  examples:
    - language: yaml
      bad: '- run: echo "${{ github.event.issue.title }}"'
      good: |
        - run: echo "$TITLE"
          env:
            TITLE: ${{ github.event.issue.title }}

- id: sh-insecure-download
  name: Download with the certificate unchecked
  technology: shell
  category: security
  type: antipattern
  description: 'Anyone on the path can then pose as the server.'
  tags: [tls, https]
  detection:
    fileTypes: [sh, bash]
    patterns:
      - '\bcurl\b[^|;&]*\s(--insecure|-[sSLfO]*k[sSLfO]*)\s'
      - '\bwget\b.*--no-check-certificate'
    excludePatterns:
      - 'localhost|127\.0\.0\.1'
  risks:
    - level: high
      mitigation: 'Keep verification on, and trust a private CA by its certificate.'
  examples:
    - language: shell
      bad: 'curl -k -O https://example.com/tool'
      good: 'curl --cacert ca.pem -O https://example.com/tool'
