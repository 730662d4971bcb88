import pytest

from pytest_contextbench.agent.factory import AgentFactory
from pytest_contextbench.agent.variant import Variant, load_variants
from pytest_contextbench.errors import UserError


def load(tmp_path, text):
    (tmp_path / "prompt.md").write_bytes(b"\xef\xbb\xbfBe terse.\r\nAlways.\r\n")
    (tmp_path / "empty.md").write_text("\n")
    (tmp_path / "variants.toml").write_text(text, encoding="utf-8")
    return load_variants(tmp_path / "variants.toml")


def test_files_that_were_saved_on_windows_load_as_clean_ones(tmp_path):
    loaded = load(
        tmp_path, '\ufeff["luna-5.6"]\r\nmodel = " openai:luna "\r\nsystem_prompt_file = "prompt.md"'
    )

    assert loaded == {
        "luna-5.6": Variant(name="luna-5.6", model_spec="openai:luna", system_prompt="Be terse.\nAlways.")
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "defines no variant"),
        ("[a", "invalid TOML"),
        ('model = "x:y"', "not a table"),
        ('[a]\nagent = "m:f"', "`model` is missing"),
        ('[a]\nmodel = "x:y"\nkwargs = 1', "`kwargs` is not a known key"),
        ('[a]\nmodel = "x:y"\nmodel_kwarg = { a = 1 }', "`model_kwarg` is not a known key$"),
        ('[luna-5.6]\nmodel = "x:y"', r'A name with a dot needs quotes: \["luna-5.6"\]'),
        ('["a b"]\nmodel = "x:y"', "a name has up to 64"),
        ('[idle]\nmodel = "x:y"', "the name of a self-check"),
        ('[a]\nmodel = "b"\n[b]\nmodel = "x:y"', "names the variant b"),
        ('[a]\nmodel = "x:y"\nsystem_prompt_file = "absent.md"', "absent.md: No such file"),
        ('[a]\nmodel = "x:y"\nsystem_prompt_file = "empty.md"', "empty.md is empty"),
        (
            '[a]\nmodel = "x:y"\nsystem_prompt_file = "prompt.md"\nagent_kwargs.system_prompt = "b"',
            "keep one",
        ),
        ('[a]\nmodel = "x:y"\nagent_kwargs.model = "b"', "cannot set model"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"variants.toml: .*{cause}"):
        load(tmp_path, text)


def test_an_option_that_the_factory_does_not_take_is_refused():
    with pytest.raises(UserError, match="pro's agent create_deep_agent does not take tier"):
        AgentFactory(Variant(name="pro", model_spec="idle", agent_kwargs={"tier": "pro"}))
