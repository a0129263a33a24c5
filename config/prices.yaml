# US dollars for a million tokens, as LiteLLM 1.115.1 (MIT licence) lists them.
# Prices change: check your provider's.
# To change or add a model, put it in a file like this one and set teacher.prices.
version: 1
models:
  claude-mythos-5-2: {input: 8, cached: 0.2, written: 10, output: 40}
  claude-fable-5-2: {input: 8, cached: 0.2, written: 10, output: 40}
  claude-fable-5-1: {input: 10, cached: 0.25, written: 12.5, output: 50}
  claude-fable-5: {input: 10, cached: 1, written: 12.5, output: 50}
  claude-opus-5-5: {input: 4, cached: 0.2, written: 5, output: 20}
  claude-opus-5: {input: 5, cached: 0.5, written: 6.25, output: 25}
  claude-opus-4-8: {input: 5, cached: 0.5, written: 6.25, output: 25}
  claude-sonnet-5-5: {input: 2, cached: 0.1, written: 2.5, output: 10}
  claude-sonnet-5: {input: 2, cached: 0.2, written: 2.5, output: 10}
  claude-sonnet-4-6: {input: 3, cached: 0.3, written: 3.75, output: 15}
  claude-haiku-5-5: {input: 0.1, cached: 0.01, written: 0.125, output: 0.5}
  claude-haiku-4-5: {input: 1, cached: 0.1, written: 1.25, output: 5}
  gpt-6.3-astra: {input: 8, cached: 0.4, written: 10, output: 40}
  gpt-6.2-astra: {input: 8, cached: 0.4, written: 10, output: 40}
  gpt-6.2-sol: {input: 2, cached: 0.1, written: 2.5, output: 10}
  gpt-6.1-sol: {input: 2, cached: 0.1, written: 2.5, output: 10}
  gpt-6.1-terra: {input: 1, cached: 0.05, written: 1.25, output: 5}
  gpt-6-astra: {input: 10, cached: 1, written: 12.5, output: 50}
  gpt-6-sol: {input: 2, cached: 0.2, written: 2.5, output: 10}
  gpt-6-luna: {input: 0.1, cached: 0.01, written: 0.125, output: 0.5}
  gpt-5.6: {input: 5, cached: 0.5, written: 6.25, output: 30}
  gpt-5.6-sol: {input: 5, cached: 0.5, written: 6.25, output: 30}
  gpt-5.6-terra: {input: 2, cached: 0.2, written: 2.5, output: 12}
  gpt-5.6-luna: {input: 0.2, cached: 0.02, written: 0.25, output: 1.2}
  gpt-5.5: {input: 5, cached: 0.5, output: 30}
  gpt-5.4: {input: 2.5, cached: 0.25, output: 15}
  gpt-5.4-mini: {input: 0.75, cached: 0.075, output: 4.5}
  gemini-4-carbon: {input: 4, cached: 0.2, output: 20}
  gemini-4-neon: {input: 3, cached: 0.15, output: 15}
  gemini-4-hydrogen: {input: 1.5, cached: 0.075, output: 7.5}
  gemini-3.8-flash: {input: 0.75, cached: 0.075, output: 3.75}
  gemini-3.7-flash: {input: 0.75, cached: 0.075, output: 3.75}
  gemini-3.6-flash: {input: 0.75, cached: 0.075, output: 3.75}
  gemini-3.5-flash: {input: 1.5, cached: 0.15, output: 9}
  gemini-3.5-flash-lite: {input: 0.3, cached: 0.03, output: 2.5}
  gemini-3.1-pro-preview: {input: 2, cached: 0.2, output: 12}
  gemini-3.1-flash-lite: {input: 0.25, cached: 0.025, output: 1.5}
  gemini-robotics-er-2-preview: {input: 1, cached: 0.1, output: 5}
