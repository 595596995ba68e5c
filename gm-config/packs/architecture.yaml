- id: py-swallowed-everything
  name: Every exception caught and dropped
  technology: python
  category: architecture
  type: antipattern
  description: 'A bare `except` also swallows Ctrl-C and exits, and hides every bug.'
  detection:
    fileTypes: [py]
    patterns:
      - '^\s*except\s*:'
    query: '(except_clause (block . (pass_statement) .)) @finding'
  risks:
    - level: medium
      mitigation: 'Catch the exception that you expect.'
  examples:
    - language: python
      bad: |
        try:
            save()
        except:
            pass
      good: |
        try:
            save()
        except FileExistsError:
            pass

- id: py-mutable-default
  name: Mutable default argument
  technology: python
  category: architecture
  type: antipattern
  description: 'One object is shared by every call that leaves the argument out.'
  detection:
    fileTypes: [py]
    patterns:
      - '=\s*(\[\]|\{\})'
    query: |
      (default_parameter value: [(list) (dictionary)] @finding)
      (typed_default_parameter value: [(list) (dictionary)] @finding)
  risks:
    - level: low
      mitigation: 'Default to `None`, and make the object inside.'
  examples:
    - language: python
      bad: |
        def add(item, basket=[]):
            basket.append(item)
      good: |
        def add(item, basket=None):
            basket = [] if basket is None else basket

- id: py-time-as-default
  name: The present time as a default value
  technology: python
  category: architecture
  type: antipattern
  description: 'It is read once, when the module loads, and every later call gets that moment.'
  tags: [timestamp]
  detection:
    fileTypes: [py]
    patterns:
      - '(^\s*(async )?def .*|\b(DateTimeField|DateField|Column|mapped_column)\(.*\bdefault)\s*=\s*(datetime|timezone|date|time)(\.datetime)?\.(now|utcnow|today|time)\(\)'
  risks:
    - level: high
      mitigation: 'Default to `None`, or pass the function uncalled.'
  examples:
    - language: python
      bad: |
        def log(text, at=datetime.now()):
            print(at, text)
      good: |
        def log(text, at=None):
            print(at or datetime.now(), text)

- id: py-return-in-finally
  name: '`return` in `finally`'
  technology: python
  category: architecture
  type: antipattern
  description: 'It discards any exception that was on its way out.'
  detection:
    fileTypes: [py]
    patterns:
      - '^\s*return\b'
    query: '(finally_clause (block (return_statement) @finding))'
  risks:
    - level: medium
      mitigation: 'Return after the `try` statement.'
  examples:
    - language: python
      bad: |
        def f():
            try:
                save()
            finally:
                return True
      good: |
        def f():
            try:
                save()
            finally:
                close()
            return True

- id: js-async-for-each
  name: '`forEach` with an async function'
  technology: javascript
  category: architecture
  type: antipattern
  description: 'Nothing waits for the promises, and a rejection is unhandled.'
  tags: [promise]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bforEach\(\s*async\b'
  risks:
    - level: high
      mitigation: 'Use `for ... of` with `await`, or `Promise.all` with `map`.'
  examples:
    - language: javascript
      bad: 'items.forEach(async (item) => { await save(item); });'
      good: 'await Promise.all(items.map(save));'

- id: js-async-executor
  name: Async function as a promise executor
  technology: javascript
  category: architecture
  type: antipattern
  description: 'If it throws, the promise never settles.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bnew Promise(<[^>]*>)?\(\s*async\b'
  risks:
    - level: medium
      mitigation: 'Make the outer function async.'
  examples:
    - language: javascript
      bad: 'new Promise(async (resolve) => resolve(await load()));'
      good: 'new Promise((resolve) => load().then(resolve));'

- id: js-throw-text
  name: A string thrown as an error
  technology: javascript
  category: architecture
  type: antipattern
  description: 'It has no stack, and `error.message` is undefined.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bthrow\s+["''`]'
    query: '(throw_statement [(string) (template_string)]) @finding'
  risks:
    - level: low
      mitigation: 'Throw an `Error`.'
  examples:
    - language: javascript
      bad: 'throw "not found";'
      good: 'throw new Error("not found");'

- id: js-native-prototype
  name: A built-in type extended
  technology: javascript
  category: architecture
  type: antipattern
  description: 'It changes every library in the process, and may clash with a later standard.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '^\s*(Array|Object|String|Number|Date|Promise)\.prototype\.\w+\s*=[^=]'
  risks:
    - level: medium
      mitigation: 'Export a plain function.'
  examples:
    - language: javascript
      bad: 'Array.prototype.last = function () { return this.at(-1); };'
      good: 'const last = (items) => items.at(-1);'

- id: js-async-effect
  name: Async function as an effect
  technology: react
  category: architecture
  type: antipattern
  description: 'React takes the promise for the clean-up function, so nothing is cleaned up.'
  tags: [hook]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\buse(Layout)?Effect\(\s*async\b'
  risks:
    - level: medium
      mitigation: 'Call an async function from inside the effect.'
  examples:
    - language: javascript
      bad: 'useEffect(async () => { await load(); }, []);'
      good: 'useEffect(() => { load(); }, []);'

- id: js-state-mutation
  name: State changed in place
  technology: react
  category: architecture
  type: antipattern
  description: 'React does not see the change, and renders nothing.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bthis\.state\.\w+(\s*=[^=]|\.(push|splice|pop)\()'
  risks:
    - level: medium
      mitigation: 'Call `setState` with a new value.'
  examples:
    - language: javascript
      bad: 'this.state.items.push(item);'
      good: 'this.setState({ items: [...this.state.items, item] });'

- id: go-error-by-text
  name: An error known by its text
  technology: go
  category: architecture
  type: antipattern
  description: 'The test breaks when the text is reworded or wrapped.'
  detection:
    fileTypes: [go]
    patterns:
      - '\berr\.Error\(\)\s*[!=]=\s*"[^"]'
  risks:
    - level: low
      mitigation: 'Use `errors.Is` or `errors.As`.'
  examples:
    - language: go
      bad: 'func f() { if err.Error() == "EOF" { stop() } }'
      good: 'func f() { if errors.Is(err, io.EOF) { stop() } }'

- id: go-cancel-dropped
  name: A context that is never cancelled
  technology: go
  category: architecture
  type: antipattern
  description: 'Its timer and resources stay until the deadline, or for ever.'
  tags: [timeout]
  detection:
    fileTypes: [go]
    patterns:
      - '\b\w+,\s*_\s*:?=\s*context\.With(Cancel|Timeout|Deadline)\('
  risks:
    - level: medium
      mitigation: 'Keep the cancel function, and defer it.'
  examples:
    - language: go
      bad: 'func f() { ctx, _ := context.WithTimeout(parent, limit); run(ctx) }'
      good: 'func f() { ctx, cancel := context.WithTimeout(parent, limit); defer cancel(); run(ctx) }'

- id: java-swallowed-everything
  name: Every exception caught and dropped
  technology: java
  category: architecture
  type: antipattern
  description: 'A failure of any kind passes unseen.'
  detection:
    fileTypes: [java]
    patterns:
      - '\bcatch\s*\(\s*(final\s+)?(Exception|Throwable)\b'
    excludePatterns:
      - '\b(ignored?|expected|unused)\b'
    query: '((catch_clause body: (block) @body) @finding (#match? @body "^[{]\\s*[}]$"))'
  risks:
    - level: medium
      mitigation: 'Catch what you expect, and handle or log it.'
  examples:
    - language: java
      bad: 'class A { void f() { try { save(); } catch (Exception e) { } } }'
      good: 'class A { void f() { try { save(); } catch (Exception e) { log(e); } } }'

- id: java-string-identity
  name: Strings compared with `==`
  technology: java
  category: architecture
  type: antipattern
  description: 'That compares objects, so equal text may differ.'
  detection:
    fileTypes: [java]
    patterns:
      - '[!=]=\s*"'
    query: '(binary_expression operator: ["==" "!="] right: (string_literal) @finding)'
  risks:
    - level: high
      mitigation: 'Use `equals`.'
  examples:
    - language: java
      bad: 'class A { boolean f() { return role == "admin"; } }'
      good: 'class A { boolean f() { return "admin".equals(role); } }'

- id: rs-static-mut
  name: '`static mut`'
  technology: rust
  category: architecture
  type: antipattern
  description: 'Two references to it at once are undefined behaviour, and nothing checks for that.'
  tags: [global]
  detection:
    fileTypes: [rs]
    patterns:
      - '^\s*(pub(\(\w+\))?\s+)?static\s+mut\s+\w+.*='
  risks:
    - level: medium
      mitigation: 'Use an atomic, a `Mutex` or a `OnceLock`.'
  examples:
    - language: rust
      bad: 'static mut COUNT: u32 = 0;'
      good: 'static COUNT: AtomicU32 = AtomicU32::new(0);'
