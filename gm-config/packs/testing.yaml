- id: js-focused-test
  name: A focused test
  technology: javascript
  category: testing
  type: antipattern
  description: 'The other tests of the file stop running, and the run still passes.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '^\s*((describe|it|test|suite|context)\.only|fdescribe)\s*\('
  risks:
    - level: high
      mitigation: 'Remove `.only`.'
  examples:
    - language: javascript
      bad: 'it.only("adds", () => {});'
      good: 'it("adds", () => {});'

- id: js-expect-without-matcher
  name: '`expect` with no matcher'
  technology: jest, vitest, chai, playwright
  category: testing
  type: antipattern
  description: 'Nothing is checked, so it cannot fail.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '^\s*expect\(([^()]|\([^()]*\))*\)\s*;'
      - '^\s*expect\(.*\)\.(not\.)?to(Be(Truthy|Falsy|Defined|Undefined|Null)|HaveBeenCalled|Throw)\s*;?\s*$'
  risks:
    - level: high
      mitigation: 'Call a matcher on it.'
  examples:
    - language: javascript
      bad: 'expect(total(1, 2) === 3);'
      good: 'expect(total(1, 2)).toBe(3);'

- id: js-unawaited-expect
  name: An async assertion that nothing waits for
  technology: jest, vitest
  category: testing
  type: antipattern
  description: 'The test can end before it is checked.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '^\s*expect\(.*\)\.(resolves|rejects)\.'
  risks:
    - level: high
      mitigation: 'Await it, or return it.'
  examples:
    - language: javascript
      bad: |
        test("x", async () => {
          expect(load()).rejects.toThrow();
        });
      good: |
        test("x", async () => {
          await expect(load()).rejects.toThrow();
        });

- id: js-debugger
  name: A `debugger` statement
  technology: javascript
  category: testing
  type: antipattern
  description: 'It stops the program whenever developer tools are open.'
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '^\s*debugger\b'
    query: '(debugger_statement) @finding'
  risks:
    - level: medium
      mitigation: 'Remove it.'
  examples:
    - language: javascript
      bad: 'debugger;'
      good: 'console.debug(state);'

- id: js-fixed-wait
  name: A browser test that waits for a fixed time
  technology: playwright, cypress, puppeteer
  category: testing
  type: antipattern
  description: 'It is too short on a slow machine, and wastes time on a fast one.'
  tags: [flaky]
  detection:
    fileTypes: [js, mjs, cjs, jsx, ts, mts, cts, tsx]
    patterns:
      - '\bpage\.waitForTimeout\(\s*\d'
      - '\bcy\.wait\(\s*\d'
  risks:
    - level: low
      mitigation: 'Wait for the element or the response.'
  examples:
    - language: javascript
      bad: 'await page.waitForTimeout(2000);'
      good: 'await page.waitForSelector("#done");'

- id: py-breakpoint
  name: A breakpoint left in
  technology: python
  category: testing
  type: antipattern
  description: 'The program stops and waits for a terminal.'
  tags: [debugger]
  detection:
    fileTypes: [py]
    patterns:
      - '^\s*(import i?pdb;\s*)?(i?pdb\.set_trace|breakpoint)\(\)'
  risks:
    - level: high
      mitigation: 'Remove it.'
  examples:
    - language: python
      bad: 'import pdb; pdb.set_trace()'
      good: 'logger.debug(state)'

- id: py-assert-tuple
  name: A tuple asserted
  technology: python
  category: testing
  type: antipattern
  description: 'A tuple with anything in it is true, so this cannot fail.'
  detection:
    fileTypes: [py]
    patterns:
      - '^\s*assert\s*\('
    query: '(assert_statement . (tuple (_) (_))) @finding'
  risks:
    - level: high
      mitigation: 'Drop the brackets round the condition and the message.'
  examples:
    - language: python
      bad: 'assert (total == 3, "wrong total")'
      good: 'assert total == 3, "wrong total"'

- id: py-assert-true-pair
  name: '`assertTrue` given two values'
  technology: python
  category: testing
  type: antipattern
  description: 'The second is only the message, so they are never compared.'
  detection:
    fileTypes: [py]
    patterns:
      - '\bassertTrue\('
    query: '((call function: (attribute attribute: (identifier) @name) arguments: (argument_list . (_) . [(integer) (float) (true) (false) (list)] .)) @finding (#eq? @name "assertTrue"))'
  risks:
    - level: high
      mitigation: 'Use `assertEqual`.'
  examples:
    - language: python
      bad: 'self.assertTrue(total(1, 2), 3)'
      good: 'self.assertEqual(total(1, 2), 3)'

- id: py-mock-typo
  name: A mock asked for an assertion that it lacks
  technology: python
  category: testing
  type: antipattern
  description: 'The mock makes up a true value, so this cannot fail.'
  detection:
    fileTypes: [py]
    patterns:
      - '^\s*assert\s+[\w.]+\.(called_once(_with)?|called_with|not_called|has_calls)\b'
  risks:
    - level: high
      mitigation: 'Call `assert_called_once_with` and its kin, without `assert` before them.'
  examples:
    - language: python
      bad: 'assert send.called_once_with("hi")'
      good: 'send.assert_called_once_with("hi")'

- id: py-raises-anything
  name: A test that accepts any exception
  technology: python
  category: testing
  type: antipattern
  description: 'A typo in the test passes it too.'
  detection:
    fileTypes: [py]
    patterns:
      - '\b(pytest\.raises|assertRaises)\(\s*(Base)?Exception\s*\)\s*:'
  risks:
    - level: low
      mitigation: 'Name the exception, or give `match`.'
  examples:
    - language: python
      bad: |
        with pytest.raises(Exception):
            parse("")
      good: |
        with pytest.raises(ValueError):
            parse("")
