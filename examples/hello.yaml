# The smallest workflow: one input, one step, one output.
id: hello
inputs:
  name: {type: string, default: world}
steps:
  greet:
    type: set
    values:
      text: "Hello, {{ inputs.name }}!"
outputs:
  greeting: "{{ steps.greet.text }}"
