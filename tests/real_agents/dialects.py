"""How each vendor's API holds a conversation and streams a reply.

`read` gives the conversation as (kind, text), where the kind is "user", "model" or "result" (of a tool).
`write` gives the events of a reply: the thought, then `text`, or else a call of the tool named by `action`.
"""

import json
from uuid import uuid4

SENT, CACHED, WRITTEN = 120, 20, 7  # the tokens of every request; the first includes the second
THOUGHT, MADE = "Weighing it up.", "made.txt"
TOUCH = f"touch {MADE}"


class Anthropic:
    program = "claude"
    tools = {
        "DO_SHELL": ("Bash", {"command": TOUCH}),
        "DO_READ": ("Read", {"file_path": "notes.txt"}),
        "DO_EDIT": ("Write", {"file_path": MADE, "content": "x"}),
    }

    def read(self, body):
        for message in body["messages"]:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_result":
                    yield "result", json.dumps(block)
                elif block["type"] == "text":
                    yield "model" if message["role"] == "assistant" else "user", block["text"]

    def write(self, text, action):
        usage = {"input_tokens": SENT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 0}
        message = {"id": _fresh("msg"), "type": "message", "role": "assistant", "model": "fake", "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        thinking = [{"type": "thinking_delta", "thinking": THOUGHT}, {"type": "signature_delta", "signature": "c2ln"}]
        blocks = [({"type": "thinking", "thinking": ""}, thinking)]
        if action:
            name, arguments = self.tools[action]
            block = {"type": "tool_use", "id": _fresh("toolu"), "name": name, "input": {}}
            blocks.append((block, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
        else:
            blocks.append(
                ({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in _halves(text)])
            )
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": "tool_use" if action else "end_turn"}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": WRITTEN}}
        yield {"type": "message_stop"}


class OpenAi:
    program = "codex"
    shell = {"cmd": TOUCH, "sandbox_permissions": "require_escalated", "justification": "To make a file."}
    patch = f"*** Begin Patch\n*** Add File: {MADE}\n+x\n*** End Patch\n"
    tools = {
        "DO_SHELL": {"type": "function_call", "name": "exec_command", "arguments": json.dumps(shell)},
        "DO_SANDBOXED": {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": TOUCH})},
        "DO_READ": {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "cat notes.txt"}'},
        "DO_EDIT": {"type": "custom_tool_call", "name": "apply_patch", "input": patch},
    }

    def read(self, body):
        for item in body["input"]:
            if item.get("type", "").endswith("_output"):
                yield "result", json.dumps(item)
            elif item.get("role") in ("user", "assistant"):
                for part in item["content"]:
                    yield "user" if item["role"] == "user" else "model", part.get("text", "")

    def write(self, text, action):
        response = {"id": _fresh("resp")}
        yield {"type": "response.created", "response": response}
        item = {"type": "reasoning", "id": _fresh("rs"), "summary": []}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": THOUGHT}
        summary = [{"type": "summary_text", "text": THOUGHT}]
        yield {"type": "response.output_item.done", "item": item | {"summary": summary}}
        if action:
            item = self.tools[action] | {"call_id": _fresh("call")}
        else:
            item = {"type": "message", "id": _fresh("msg"), "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "item": item}
            yield from ({"type": "response.output_text.delta", "delta": half} for half in _halves(text))
            item = item | {"content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": item}
        usage = {"input_tokens": SENT, "output_tokens": WRITTEN, "total_tokens": SENT + WRITTEN}
        usage["input_tokens_details"] = {"cached_tokens": CACHED}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


class Google:
    program = "gemini"
    tools = {
        "DO_SHELL": {"name": "run_shell_command", "args": {"command": TOUCH}},
        "DO_READ": {"name": "read_file", "args": {"file_path": "notes.txt"}},
        "DO_EDIT": {"name": "write_file", "args": {"file_path": MADE, "content": "x"}},
    }

    def read(self, body):
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    yield "result", json.dumps(part)
                elif "text" in part and not part.get("thought"):
                    yield content["role"], part["text"]

    def write(self, text, action):
        parts = [{"functionCall": self.tools[action]}] if action else [{"text": half} for half in _halves(text)]
        for part in [{"text": THOUGHT, "thought": True}, *parts[:-1]]:
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        usage = {"promptTokenCount": SENT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": WRITTEN}
        usage["totalTokenCount"] = SENT + WRITTEN
        last = {"content": {"role": "model", "parts": parts[-1:]}, "finishReason": "STOP"}
        yield {"candidates": [last], "usageMetadata": usage}

    def route(self):
        """With no model named, Gemini CLI first asks a small one which to use."""
        choice = {"complexity_reasoning": "Easy.", "complexity_score": 1, "reasoning": "Easy.", "model_choice": "flash"}
        content = {"role": "model", "parts": [{"text": json.dumps(choice)}]}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def _fresh(prefix):
    return f"{prefix}_{uuid4().hex}"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
