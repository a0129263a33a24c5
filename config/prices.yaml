# US dollars for a million tokens, as LiteLLM 1.114.2 lists them. Prices change: check your provider's.
# To change or add a model, put it in a file like this one and set teacher.prices.
version: 1
models:
  claude-fable-5-2: {input: 8, cached: 0.2, written: 10, output: 40}
  claude-opus-5-5: {input: 4, cached: 0.2, written: 5, output: 20}
  claude-opus-5: {input: 5, cached: 0.5, written: 6.25, output: 25}
  claude-sonnet-5-5: {input: 2, cached: 0.1, written: 2.5, output: 10}
  claude-sonnet-5: {input: 2, cached: 0.2, written: 2.5, output: 10}
  claude-sonnet-4-6: {input: 3, cached: 0.3, written: 3.75, output: 15}
  claude-haiku-5-5: {input: 0.1, cached: 0.01, written: 0.125, output: 0.5}
  claude-haiku-4-5: {input: 1, cached: 0.1, written: 1.25, output: 5}
  gpt-6.2-astra: {input: 8, cached: 0.4, written: 10, output: 40}
  gpt-6.2-sol: {input: 2, cached: 0.1, written: 2.5, output: 10}
  gpt-6.1-terra: {input: 1, cached: 0.05, written: 1.25, output: 5}
  gpt-6-astra: {input: 10, cached: 1, written: 12.5, output: 50}
  gpt-6-luna: {input: 0.1, cached: 0.01, written: 0.125, output: 0.5}
  gpt-5.5: {input: 5, cached: 0.5, output: 30}
  gpt-5.4: {input: 2.5, cached: 0.25, output: 15}
  gpt-5.4-mini: {input: 0.75, cached: 0.075, output: 4.5}
