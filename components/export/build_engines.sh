#!/bin/sh
# Builds TensorRT engines beside this file. Run it on the kind of GPU that will serve them.
# Each operator's precision comes from its graph.
set -eu
cd "$(dirname "$0")"
mkdir -p triton-tensorrt/stylize/1
{% for name, profile in profiles.items() %}

trtexec --onnx={{ name }}{{ suffix }} --stronglyTyped \
{% for end, shapes in profile.items() %}
  --{{ end }}Shapes={% for input, shape in shapes.items() %}{{ input }}:{{ shape | join("x") }}{{ "" if loop.last else "," }}{% endfor %} \
{% endfor %}
  --saveEngine={{ "triton-tensorrt/stylize/1/model" if name == "stylize" else name }}.plan
{% endfor %}
