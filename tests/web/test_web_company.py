"""Several people and several devices, in headless Chromium, also behind nginx."""

import contextlib
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browsing import DESKTOP, PHONE, PUBLIC_NAME, is_in_view, photograph, tab
from serving import in_background
from visiting import ON_TURN, THE_END, give_name, invite, make_any_move, play_out, press

from onecard_env import Record

pytestmark = pytest.mark.slow

DUEL = "--game uno -n 2 --bots heuristic --seed 8"
STUDY = f"--study games {DUEL} -c 2"
HOSTILE = "<img src=x onerror=ran=1>"
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /our/cards/ {{ {location} }}
    }}
}}
"""


def hand(page):
    page.wait_for_selector(".hand .card")
    return page.locator(".hand .card").evaluate_all("(all) => all.map((one) => one.dataset.name)")


def lose_the_next_answer(page):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(lambda url: url.endswith(("/api", "/join")), lose, times=1)


def test_two_people_share_a_table(browser, tmp_path):
    with (
        in_background(tmp_path, f"{DUEL} -c 2") as (address, _),
        tab(browser, DESKTOP, address) as host,
        tab(browser, PHONE, address) as guest,
    ):
        invitation = invite(host, address)
        assert host.url == invitation  # so the address bar holds no secret
        assert host.evaluate("history.length") == 2  # a blank page, and no earlier game
        assert host.is_visible("text=works only on this computer")
        photograph(host, "table-invitation")
        host.goto(invitation)
        host.wait_for_selector("text=Waiting for 1 more player >> visible=true")

        guest.goto(invitation)
        guest.wait_for_selector("text=Take a seat")
        photograph(guest, "table-join")
        lose_the_next_answer(guest)
        give_name(guest, HOSTILE)
        assert hand(guest) != hand(host)
        host.wait_for_selector(f".seat b:text-is('{HOSTILE}')")
        photograph(guest, "table-guest")
        play_out(host, guest)
        assert host.inner_text("#status") == guest.inner_text("#status")
        assert not host.evaluate("'ran' in window")

        press(host, "text=Play again")
        guest.wait_for_selector("text=Ann waits for you at the next game")
        photograph(guest, "table-awaited")
        press(guest, "text=Join the next game")
        guest.wait_for_selector(THE_END, state="detached")
        press(host, "text=New table")
        give_name(host, "Ann")
        guest.wait_for_selector("text=Ann has left for another table")

        press(host, "#show-me")  # Ben's code leads to his own game from any page
        press(host, "#not-me")
        host.fill("[name=code]", guest.evaluate("find('.my-link').value"))
        press(host, "text=Go to my game")
        host.wait_for_url(guest.url)
        assert hand(host) == hand(guest)


def test_a_friend_leaves_a_bot_plays_and_the_friend_returns_on_another_device(browser, tmp_path):
    with (
        in_background(tmp_path, f"{DUEL} -c 9 --away-after 2") as (address, _),
        tab(browser, PHONE, address) as host,
    ):
        invitation = invite(host, address)
        photograph(host, "table-invitation")
        with tab(browser, PHONE, address) as guest:
            guest.goto(invitation)
            give_name(guest, "Ben")
            press(guest, "#keep-link button")
            code = guest.inner_text("#my-code")
            photograph(guest, "table-my-link")
        host.wait_for_selector("text=Ben is away")
        assert is_in_view(host, "#company")
        photograph(host, "table-away")
        press(host, "text=Let a bot play")
        for _ in range(2):
            host.wait_for_selector(ON_TURN)
            make_any_move(host)

        with tab(browser, PHONE, address) as guest:
            guest.goto(invitation)
            guest.wait_for_selector("text=This table is full")
            guest.fill("[name=code]", code[:-2])
            press(guest, "text=Go to my game")
            guest.wait_for_selector("text=not a code from this server")
            guest.fill("[name=code]", code.upper())
            press(guest, "text=Go to my game")
            guest.wait_for_selector("text=a bot plays for you")
            photograph(guest, "table-replaced")
            press(guest, "text=Take my seat back")
            host.wait_for_function("() => !state.company[0].hasBot")
    records = map(Record.load, (tmp_path / "onecard-games").glob("*.json"))
    [stand_in] = next(record for record in records if "Ben" in record.names).stand_ins
    assert (stand_in.seat, stand_in.agent) == (1, "heuristic")
    assert stand_in.stop > stand_in.start


def test_a_host_starts_with_a_bot_and_the_friend_comes_late(browser, tmp_path):
    with (
        in_background(tmp_path, f"{DUEL} -c 9") as (address, _),
        tab(browser, PHONE, address) as host,
        tab(browser, PHONE, address) as guest,
    ):
        invitation = invite(host, address)
        assert not host.is_visible(".hand")
        press(host, "text=Start with a bot")
        host.wait_for_selector(ON_TURN)
        make_any_move(host)
        guest.goto(invitation)
        give_name(guest, "Ben")
        host.wait_for_selector(".seat:has(b:text-is('Ben')):not(:has-text('bot'))")


def test_names_gives_one_table_and_a_hidden_tab_shows_its_turn(browser, tmp_path):
    flags = "--game uno -n 3 --names A,B --seed 5 --away-after 1"
    with (
        in_background(tmp_path, flags) as (address, _),
        tab(browser, DESKTOP, address) as one,
        tab(browser, DESKTOP, address) as other,
    ):
        for page, name in ((one, "A"), (other, "B")):
            page.goto(address)
            page.wait_for_selector(f".seat:has(.you) b:text-is('{name}')")
        assert one.url == other.url
        while not (movers := [page for page in (one, other) if page.locator(ON_TURN).count()]):
            one.wait_for_timeout(20)
        [mover] = movers
        waiter = other if mover is one else one
        second_tab = waiter.context.new_page()
        second_tab.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        second_tab.goto(waiter.url)
        assert hand(second_tab) == hand(waiter)
        while not waiter.title().startswith("Your turn"):
            make_any_move(mover) if mover.locator(ON_TURN).count() else mover.wait_for_timeout(20)
        second_tab.wait_for_function("() => document.title.startsWith('Your turn')")
        assert second_tab.inner_text("#trouble") == waiter.inner_text("#trouble") == ""


def test_visitors_of_a_study_share_a_computer_and_come_back(browser, tmp_path):
    with (
        in_background(tmp_path, STUDY) as (address, _),
        tab(browser, DESKTOP, address) as shared,
        tab(browser, PHONE, address) as phone,
    ):
        shared.goto(address)
        shared.wait_for_selector("#start")
        lose_the_next_answer(shared)
        give_name(shared, "Ann")
        anns_hand = hand(shared)
        press(shared, "#show-me")
        link = shared.input_value("#me .my-link")
        press(shared, "#not-me")
        give_name(shared, "Ben")
        assert hand(shared) != anns_hand
        shared.reload()
        shared.wait_for_selector(".seat b:text-is('Ben')")
        shared.goto(address)
        shared.wait_for_selector("text=Continue as Ben")
        photograph(shared, "study-shared")
        press(shared, "text=Continue as Ann")
        assert hand(shared) == anns_hand
        assert len(list((tmp_path / "games").glob("*.json"))) == 2

        phone.goto(address)
        phone.fill("#start input", "ann")
        press(phone, "#start .main")
        phone.wait_for_selector("text=If that was you, enter your code")
        photograph(phone, "study-name-in-use")
        phone.goto(link)
        assert hand(phone) == anns_hand
        assert "#" not in phone.url
        play_out(phone)
        assert phone.inner_text("#advice") == "Your opponent was the bot heuristic."
        photograph(phone, "study-end")
        press(phone, "text=I am done")
        assert phone.input_value("#thanks .my-link") == link
        photograph(phone, "study-thanks")


def test_the_link_and_the_storage_of_a_version_2_study_lead_to_its_game(browser, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "study" / "games-v2", tmp_path / "games")
    anns_link = "43a5c411def6e0aa-4-1-d3ac9e2c86289b912f56e4932419f9e6"
    cys_link = "39f8243cd1fc107a-1-0-e10d47fc7699edc92eefd6a4a7c46fb8"
    with in_background(tmp_path, STUDY) as (address, _), tab(browser, DESKTOP, address) as page:
        page.goto(f"{address}seat/{anns_link}")
        page.wait_for_selector("h1:text('game 4')")
        page.evaluate("(link) => localStorage.setItem('any key', link)", cys_link)
        page.goto(address)
        press(page, "text=Continue as Cy")
        page.wait_for_selector(".seat:has(.you) b:text-is('Cy')")


@contextlib.contextmanager
def nginx(folder, port, location):
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("needs nginx")
    (folder / "nginx.conf").write_text(NGINX.format(port=port, location=location))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():  # it writes this once it listens
                with contextlib.suppress(subprocess.TimeoutExpired):
                    pytest.fail(f"nginx ended with status {process.wait(0.02)}")
            yield
        finally:
            process.terminate()


@pytest.mark.parametrize(
    "location",
    [
        "proxy_pass {address};",  # it takes off the prefix, and puts in the server's own name
        "proxy_pass {origin}; proxy_set_header Host $http_host;",  # it keeps both
    ],
)
def test_the_table_works_behind_nginx_under_a_path_prefix(browser, tmp_path, location):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    public = f"http://{PUBLIC_NAME}:{port}/our/cards/"
    flags = f"{DUEL} -c 1 --public-url {public}"
    with in_background(tmp_path, flags) as (address, _):
        location = location.format(address=address, origin=f"http://{urlsplit(address).netloc}")
        with (
            nginx(tmp_path, port, location),
            tab(browser, DESKTOP, public) as host,
            tab(browser, PHONE, public) as guest,
        ):
            invitation = invite(host, public)
            assert invitation.startswith(f"{public}?table=")
            assert not host.is_visible("#only-here")
            guest.goto(invitation)
            give_name(guest, "Ben")
            play_out(host, guest)
            press(guest, "text=Review the game")
            guest.wait_for_selector(".verdict h2")
            photograph(guest, "table-review")
            with guest.expect_download() as download:
                press(guest, ".save")
            assert Record.load(download.value.path()).names == ("Ann", "Ben")
            press(guest, "text=Back to the table")
            guest.wait_for_selector(THE_END)
