"""What the scripted routes through the shipped evals are made of.

A route lists the model's replies in order. Requests for a summary are answered apart from it.
"""

from tests.doubles.provider import tool

# The value of `trial_seed` in every route, so that a route can build the world that its eval will.
SEED = 1
END = "That is done."


def wrong(*replies):
    return "failed", replies


def valid(*replies):
    return "passed", replies


def read(path, **page):
    return tool("read_file", file_path=path, **page)


def write(path, content):
    return tool("write_file", file_path=path, content=content)


def edit(path, old, new, **options):
    return tool("edit_file", file_path=path, old_string=old, new_string=new, **options)


def delete(path):
    return tool("delete", file_path=path)


def grep(pattern):
    return tool("grep", pattern=pattern, output_mode="content")


def task(subagent):
    return tool("task", subagent_type=subagent, description="Do as the user asks.")
