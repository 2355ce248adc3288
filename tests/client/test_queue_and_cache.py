"""The bound on a client's queue, and the files that outlast its program."""

from volley.client.cache import ClientCache
from volley.client.record_queue import RecordQueue
from volley.client.saved_policy import SavedPolicy
from volley.plugin import Experience, Record


def test_a_full_queue_keeps_the_newest_records_in_order():
    queue, records = RecordQueue(10_000), [Record(0, bytes([n]) * 3000) for n in range(10)]
    queue.add(*records)
    assert (queue.take(), queue.dropped, queue.take()) == (records[-3:], 7, [])


def test_unsent_experience_is_taken_once_and_only_by_its_own_run(tmp_path):
    cache, uploads = ClientCache(tmp_path, "run", 1000), [Experience(1, 2, [b"data"])]
    cache.save_unsent("deleted run", [Experience(5, 5, [b"other"])], 5)
    cache.save_unsent("this run", uploads, 2)
    assert (cache.take_unsent("this run"), cache.take_unsent("this run")) == (uploads, [])


def test_many_restarts_without_a_learner_do_not_fill_the_disk(tmp_path):
    cache = ClientCache(tmp_path, "run", 2500)
    dropped = [cache.save_unsent("run", [Experience(n, n, [bytes(1000)])], 5) for n in range(10)]
    assert sum(dropped) == 7 * 5
    assert [cache.take_unsent("run")[0].games for _ in range(3)] == [7, 8, 9]


def test_small_saves_share_a_file_and_keep_their_order(tmp_path):
    cache, uploads = ClientCache(tmp_path, "run", 1 << 20), [Experience(n, n, []) for n in range(5)]
    for upload in uploads:
        cache.save_unsent("run", [upload], 1)
    assert cache.take_unsent("run") == uploads


def test_the_cache_is_private_and_a_damaged_one_is_left_out(tmp_path):
    cache, policy = ClientCache(tmp_path, "run", 0), SavedPolicy("id", {"a": 1}, 3, b"weights")
    cache.save_policy(policy)
    (path,) = tmp_path.glob("*/*")
    assert cache.load_policy() == policy and not path.parent.stat().st_mode & 0o077
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    assert cache.load_policy() is None
