from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.system.credentials import without_credentials

passwords = st.text("QZ0/:@#?%&=", min_size=1).map(lambda text: f"Q{text}Z")


@given(passwords)
def test_a_password_in_an_address_is_dropped(password):
    said = without_credentials(f"failed at postgresql://me:{password}@db.example/mlflow today")
    assert said == "failed at postgresql://db.example/mlflow today"


def test_tokens_and_keys_are_dropped_and_other_text_is_kept(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "abcdefgh12")
    said = without_credentials(
        "https://token@a.example/x?X-Amz-Signature=f00&b=1 signed with abcdefgh12"
    )
    assert said == "https://a.example/x?X-Amz-Signature=***&b=1 signed with ***"
    kept = "models:/polystyle@champion s3://art/me@home.jpg git@a.example:team/styles.git"
    kept += " ssh://git@a.example:22/styles.git"
    assert without_credentials(kept) == kept


def test_a_commands_message_shows_no_key(cli, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "abcdefgh12")
    status, said = cli("styles", "list", "--model", "pasted-abcdefgh12")
    assert (status, "pasted-***" in said, "abcdefgh12" in said) == (2, True, False)
