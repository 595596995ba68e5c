- id: py-blocking-in-async
  name: Blocking call in a coroutine
  technology: python
  category: performance
  type: antipattern
  description: 'Every other task of the event loop waits for it.'
  tags: [async, asyncio]
  detection:
    fileTypes: [py]
    patterns:
      - '\b(time\.sleep|requests\.(get|post|put|patch|delete|request))\('
    inside: async
  risks:
    - level: high
      mitigation: 'Await an async version, or use `asyncio.to_thread`.'
  examples:
    - language: python
      bad: |
        async def poll():
            time.sleep(1)
      good: |
        async def poll():
            await asyncio.sleep(1)

- id: py-count-by-loading
  name: Rows loaded only to be counted
  technology: django
  category: performance
  type: antipattern
  description: 'Every row crosses the network and becomes an object.'
  tags: [queryset, database]
  detection:
    fileTypes: [py]
    patterns:
      - '\blen\(\s*[\w.]+\.objects\.(all|filter|exclude)\([^()]*\)\s*\)'
  risks:
    - level: medium
      mitigation: 'Use `.count()`.'
  examples:
    - language: python
      bad: 'total = len(Order.objects.filter(paid=True))'
      good: 'total = Order.objects.filter(paid=True).count()'

- id: py-query-in-loop
  name: One query for each turn of a loop
  technology: django
  category: performance
  type: antipattern
  description: 'The round trips grow with the data.'
  tags: [queryset, database]
  detection:
    fileTypes: [py]
    patterns:
      - '\b\w+\.objects\.get\(\s*(pk|id)\s*='
    inside: loop
  risks:
    - level: medium
      mitigation: 'Fetch them at once, as with `in_bulk` or `select_related`.'
  examples:
    - language: python
      bad: |
        for line in lines:
            item = Item.objects.get(pk=line.item_id)
      good: 'items = Item.objects.in_bulk([line.item_id for line in lines])'

- id: py-sum-of-lists
  name: Lists joined with `sum`
  technology: python
  category: performance
  type: antipattern
  description: 'Each addition copies all that came before, so the time is quadratic.'
  tags: [flatten]
  detection:
    fileTypes: [py]
    patterns:
      - '(?<![\w.])sum\(.*,\s*\[\]\s*\)'
  risks:
    - level: low
      mitigation: 'Use `itertools.chain.from_iterable`.'
  examples:
    - language: python
      bad: 'names = sum(groups, [])'
      good: 'names = list(chain.from_iterable(groups))'

- id: py-concat-in-loop
  name: DataFrame grown in a loop
  technology: pandas
  category: performance
  type: antipattern
  description: 'Each turn copies all earlier rows.'
  detection:
    fileTypes: [py]
    patterns:
      - '\b([\w.]+)\s*=\s*(pd|pandas)\.concat\(\s*\[\s*\1\b'
    inside: loop
  risks:
    - level: medium
      mitigation: 'Collect the parts in a list, and concatenate once.'
  examples:
    - language: python
      bad: |
        for part in parts:
            table = pd.concat([table, part])
      good: 'table = pd.concat(parts)'

- id: js-spread-accumulator
  name: Accumulator copied on each step
  technology: javascript
  category: performance
  type: antipattern
  description: 'Spreading it copies all earlier items, so the time is quadratic.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\breduce\(\s*\(\s*(\w+)\b[^)]*\)\s*=>\s*\(?\s*[\[{]\s*\.\.\.\1\b'
  risks:
    - level: low
      mitigation: 'Change the accumulator in place, or use `Object.fromEntries` or `flatMap`.'
  examples:
    - language: javascript
      bad: 'items.reduce((all, item) => ({ ...all, [item.id]: item }), {});'
      good: 'Object.fromEntries(items.map((item) => [item.id, item]));'

- id: js-filter-first
  name: Whole array filtered for one item
  technology: javascript
  category: performance
  type: antipattern
  description: 'It goes on after the first match, and builds an array that is thrown away.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bfilter\(([^()]|\([^()]*\))*=>([^()]|\([^()]*\))*\)\[0\]'
  risks:
    - level: low
      mitigation: 'Use `find`.'
  examples:
    - language: javascript
      bad: 'const admin = users.filter((user) => user.admin)[0];'
      good: 'const admin = users.find((user) => user.admin);'

- id: js-blocking-hash
  name: Password hashed on the event loop
  technology: javascript
  category: performance
  type: antipattern
  description: 'It is slow by design, and every other request waits for it.'
  tags: [login]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\b(bcrypt\.(hash|compare)Sync|pbkdf2Sync|scryptSync)\('
    inside: async
  risks:
    - level: medium
      mitigation: 'Await the async version.'
  examples:
    - language: javascript
      bad: 'async function login() { return bcrypt.compareSync(given, stored); }'
      good: 'async function login() { return await bcrypt.compare(given, stored); }'

- id: go-defer-in-loop
  name: '`defer` in a loop'
  technology: go
  category: performance
  type: antipattern
  description: 'It runs when the function returns, so every file or lock stays held until then.'
  detection:
    fileTypes: [go]
    patterns:
      - '^\s*defer\s+[\w.]+\.(Close|Unlock|RUnlock)\(\)'
    inside: loop
  risks:
    - level: medium
      mitigation: 'Move the body of the loop into a function.'
  examples:
    - language: go
      bad: |
        func f() {
          for _, name := range names {
            file, _ := os.Open(name)
            defer file.Close()
          }
        }
      good: |
        func read(name string) {
          file, _ := os.Open(name)
          defer file.Close()
        }

- id: go-regex-in-loop
  name: Constant regular expression compiled in a loop
  technology: go
  category: performance
  type: antipattern
  description: 'Compiling costs far more than matching, and it is done again on each turn.'
  tags: [regex]
  detection:
    fileTypes: [go]
    patterns:
      - '\bregexp\.(MustCompile|Compile|MatchString)\(\s*("[^"]*"|`[^`]*`)\s*[,)]'
    inside: loop
  risks:
    - level: medium
      mitigation: 'Compile it once, outside the loop.'
  examples:
    - language: go
      bad: 'func f() { for _, s := range all { regexp.MustCompile(`a+`).MatchString(s) } }'
      good: 'var run = regexp.MustCompile(`a+`)'

- id: java-regex-in-loop
  name: Constant regular expression compiled in a loop
  technology: java
  category: performance
  type: antipattern
  description: 'Compiling costs far more than matching, and it is done again on each turn.'
  tags: [regex]
  detection:
    fileTypes: [java]
    patterns:
      - '\bPattern\.compile\(\s*"[^"]*"\s*\)'
    inside: loop
  risks:
    - level: medium
      mitigation: 'Compile it once, outside the loop.'
  examples:
    - language: java
      bad: 'class A { void f() { for (String s : all) { Pattern.compile("a+").matcher(s); } } }'
      good: 'class A { static final Pattern RUN = Pattern.compile("a+"); }'

- id: rs-regex-in-loop
  name: Constant regular expression compiled in a loop
  technology: rust
  category: performance
  type: antipattern
  description: 'Compiling costs far more than matching, and it is done again on each turn.'
  tags: [regex]
  detection:
    fileTypes: [rs]
    patterns:
      - '\bRegex::new\(\s*r?#?"'
    inside: loop
  risks:
    - level: medium
      mitigation: 'Compile it once, outside the loop.'
  examples:
    - language: rust
      bad: 'fn f() { for s in all { Regex::new("a+").unwrap().is_match(s); } }'
      good: 'fn f() { let run = Regex::new("a+").unwrap(); for s in all { run.is_match(s); } }'

- id: rs-blocking-in-async
  name: Blocking call in an async function
  technology: rust
  category: performance
  type: antipattern
  description: 'The other tasks of that thread wait for it.'
  tags: [async, tokio]
  detection:
    fileTypes: [rs]
    patterns:
      - '\b(thread::sleep\(|reqwest::blocking::)'
    inside: async
  risks:
    - level: high
      mitigation: 'Await an async version, or use `spawn_blocking`.'
  examples:
    - language: rust
      bad: 'async fn poll() { std::thread::sleep(pause); }'
      good: 'async fn poll() { tokio::time::sleep(pause).await; }'

- id: rs-collect-to-count
  name: Items collected only to be counted
  technology: rust
  category: performance
  type: antipattern
  description: 'It allocates a vector that is thrown away.'
  detection:
    fileTypes: [rs]
    patterns:
      - '\bcollect::<Vec<[^()]*>>\(\)\.(len|is_empty)\(\)'
  risks:
    - level: low
      mitigation: 'Use `count()`, or `next().is_none()`.'
  examples:
    - language: rust
      bad: 'fn f() { items.filter(is_new).collect::<Vec<_>>().len(); }'
      good: 'fn f() { items.filter(is_new).count(); }'

- id: sql-not-in-subquery
  name: '`NOT IN` with a subquery'
  technology: sql
  category: performance
  type: antipattern
  description: 'It plans badly, and one NULL in the subquery makes it match nothing.'
  tags: [query, database]
  detection:
    fileTypes: [sql]
    patterns:
      - '(?i)\bNOT\s+IN\s*\(\s*SELECT\b'
  risks:
    - level: medium
      mitigation: 'Use `NOT EXISTS`.'
  examples:
    - language: sql
      bad: 'SELECT id FROM users WHERE id NOT IN (SELECT user_id FROM bans);'
      good: 'SELECT id FROM users u WHERE NOT EXISTS (SELECT 1 FROM bans WHERE user_id = u.id);'
