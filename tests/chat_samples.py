"""Seeded chats, and small templates in the styles that models use."""

import random

WORDS = [
    "the",
    "Paris",
    "rain",
    "42",
    "naïve",
    "東京",
    "🙂",
    "a<b",
    '"so"',
    "it's",
    "{x}",
    "\n",
    "ok.",
]
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": description,
            "parameters": {
                "type": "object",
                "properties": {argument: {"type": "string", "description": f"The {argument}"}},
                "required": [argument],
            },
        },
    }
    for name, description, argument in [
        ("weather", "Look up the weather <today>", "city"),
        ("search", "Search the café's notes", "query"),
    ]
]

CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
# It trims content, shows tools and calls, and keeps only the last turn's reasoning.
_AGENT = """\
{% if tools %}
<|im_start|>tools
{% for tool in tools %}
{{ tool | tojson }}
{% endfor %}
<|im_end|>
{% endif %}
{% for m in messages %}
<|im_start|>{{ m['role'] }}
{% if m.role == 'assistant' %}
BEGIN
{% if m.reasoning_content and loop.last %}
<think>{{ m.reasoning_content }}</think>
{% endif %}
{{ m.content | trim }}
{%- for call in m.tool_calls %}
<call>{{ call.function.name ~ ' ' ~ call.function.arguments | tojson }}</call>
{%- endfor %}<|im_end|>END
{% else %}
{{ m.content | trim }}<|im_end|>
{% endif %}
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
AGENT = _AGENT.replace("BEGIN\n", "").replace("END", "")
AGENT_WITH_GENERATION = _AGENT.replace("BEGIN", "{% generation %}").replace(
    "END", "{% endgeneration %}\n"
)
TEMPLATES = {"chatml": CHATML, "agent": AGENT, "agent_with_generation": AGENT_WITH_GENERATION}


def text(rng):
    if rng.random() < 0.1:
        return ""
    words = " ".join(rng.choices(WORDS, k=rng.randint(1, 12)))
    return rng.choice(["", "", "", " ", "\n"]) + words + rng.choice(["", "", "", " ", "\n"])


def tool_call(rng, number):
    function = rng.choice(TOOLS)["function"]
    arguments = {function["parameters"]["required"][0]: text(rng)}
    return {
        "id": f"call{number:05}",
        "type": "function",
        "function": {"name": function["name"], "arguments": arguments},
    }


def chat(rng, *, exchanges=None, tools=True, reasoning=True):
    """A chat in OpenAI's form, with objects as arguments, that ends with the assistant's turn."""
    messages = [{"role": "system", "content": text(rng)}] if rng.random() < 0.4 else []
    for _ in range(exchanges or rng.randint(1, 4)):
        messages.append({"role": "user", "content": text(rng)})
        if tools and rng.random() < 0.3:
            calls = [tool_call(rng, len(messages) * 10 + i) for i in range(rng.randint(1, 3))]
            content = rng.choice(["", text(rng)])
            messages.append({"role": "assistant", "content": content, "tool_calls": calls})
            messages += [
                {"role": "tool", "content": text(rng), "tool_call_id": call["id"]} for call in calls
            ]
        messages.append({"role": "assistant", "content": text(rng)})
        if reasoning and rng.random() < 0.3:
            messages[-1]["reasoning_content"] = text(rng)
    return messages


def chats(count, seed=0, **options):
    rng = random.Random(seed)
    return [chat(rng, **options) for _ in range(count)]
