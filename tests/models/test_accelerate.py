"""``accelerate`` gives transformers' own results, however a processor is set up and used."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from child_process import run_python
from plain_resizing import noise
from processor_results import assert_same_outcome, assert_same_results, photo

import ndcore as nd

transformers = pytest.importorskip("transformers", minversion="5.4")
torch = pytest.importorskip("torch")
Image = pytest.importorskip("PIL.Image")

SMALL = {
    "ViT": {"size": {"height": 40, "width": 36}},
    "CLIP": {"size": {"shortest_edge": 40}, "crop_size": {"height": 32, "width": 44}},
    "Detr": {"size": {"shortest_edge": 50, "longest_edge": 80}},
    "Sam": {"size": {"longest_edge": 64}, "pad_size": {"height": 64, "width": 64}},
    "Qwen2VL": {"size": {"shortest_edge": 28 * 28, "longest_edge": 84 * 84}},
    "Gemma3": {"size": {"height": 48, "width": 48}},
}
PHOTOS = [photo(75, 110), photo(120, 67, seed=1), photo(75, 110, seed=2)]


@pytest.fixture(params=["torchvision", "pil"])
def kind(request):
    """Gives a model's class of image processor, on each of transformers' backends."""
    if request.param == "torchvision":
        pytest.importorskip("torchvision")
    suffix = "ImageProcessorPil" if request.param == "pil" else "ImageProcessor"
    return lambda model: getattr(transformers, model + suffix)


def refuse(*arguments, **settings):
    raise AssertionError("an original step ran")


@pytest.mark.parametrize("model", SMALL)
def test_widely_used_models_run_on_our_steps(kind, model, monkeypatch):
    original = kind(model)(**SMALL[model])
    fast, expected = nd.accelerate(original), original(PHOTOS, return_tensors="pt")
    assert_same_results(fast(PHOTOS, return_tensors="pt"), expected)
    # The probes are over, so nothing calls these again.
    monkeypatch.setattr(Image.Image, "tobytes", refuse)
    monkeypatch.setattr(Image.Image, "resize", refuse)
    monkeypatch.setattr("transformers.image_processing_backends.np_rescale", refuse)
    monkeypatch.setattr("transformers.image_processing_backends.np_normalize", refuse)
    if original.backend == "torchvision":
        monkeypatch.setattr("torchvision.transforms.v2.functional._geometry.interpolate", refuse)
        monkeypatch.setattr("torchvision.transforms.v2.functional.normalize", refuse)
    assert_same_results(fast(PHOTOS, return_tensors="pt"), expected)


SETTINGS = [
    *({"resample": constant} for constant in range(6)),
    {"do_resize": False},
    {"do_rescale": False},
    {"do_normalize": False},
    {"do_rescale": False, "do_normalize": False},
    {"rescale_factor": 1 / 127.5},
    {"rescale_factor": 1.0, "do_normalize": False},
    {"rescale_factor": 1, "do_normalize": False},
    {"image_mean": 0.25, "image_std": 3.0},
    {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.25, 0.3]},
    {"image_mean": [0.1, 0.2], "image_std": [0.5, 0.25]},
    {"size": {"height": 75, "width": 110}},
    {"size": {"height": 30, "width": 1}},
    {"size": {"height": 0, "width": 5}},
    {"size": {"max_height": 50, "max_width": 60}},
    {"size": {"shortest_edge": 90}, "do_pad": True},
    {"do_pad": True, "pad_size": {"height": 70, "width": 90}},
    {"do_pad": True, "pad_size": {"height": 7, "width": 9}},
    {"do_center_crop": True, "crop_size": {"height": 20, "width": 90}},
    {"disable_grouping": False},
    {"do_convert_rgb": False},
    {"input_data_format": "channels_first"},
    {"return_tensors": "np"},
]


@pytest.mark.once
@pytest.mark.parametrize("model", SMALL)
def test_settings_changed_in_a_call(kind, model):
    original = kind(model)(**SMALL[model])
    fast = nd.accelerate(original)
    ran = [assert_same_outcome(fast, original, PHOTOS, **settings) for settings in SETTINGS]
    assert sum(ran) > len(SETTINGS) / 2


def odd_images():
    pixels, keyed = noise(60, 45, 3), photo(50, 60)
    keyed.info["transparency"] = keyed.getpixel((0, 0))
    yield from (photo(50, 60, mode) for mode in ("L", "RGBA", "LA", "P", "CMYK", "1", "I", "F"))
    yield from (keyed, photo(1, 40), photo(3, 3), photo(900, 8), photo(200, 30))
    yield from (pixels, pixels[..., 0], pixels[::-1], pixels[::2, 5:], noise(60, 45, 4))
    yield from (pixels.transpose(2, 0, 1), noise(3, 60, 45), noise(2, 60, 45, 3), noise(60, 45, 1))
    yield from (pixels.astype("f4"), pixels / 255, pixels.astype("i4"))
    tensor = torch.from_numpy(pixels)
    yield from (tensor, tensor.permute(2, 0, 1), tensor.permute(2, 0, 1).contiguous() / 255)


@pytest.mark.once
@pytest.mark.parametrize("model", ["ViT", "CLIP", "Sam", "Qwen2VL"])
@pytest.mark.parametrize("do_convert_rgb", [False, True])
def test_odd_modes_floats_and_arrays(kind, model, do_convert_rgb):
    original = kind(model)(**SMALL[model], do_convert_rgb=do_convert_rgb)
    fast = nd.accelerate(original)
    assert sum(assert_same_outcome(fast, original, image) for image in odd_images()) > 10


@pytest.mark.once
def test_masks_annotations_and_crops(kind):
    box = {"bbox": [5, 6, 30, 20], "category_id": 1, "area": 600}
    for model, settings in [
        ("Detr", {"annotations": {"image_id": 1, "annotations": [box]}}),
        ("Sam", {"segmentation_maps": noise(75, 110) % 5}),
        ("Gemma3", {"do_pan_and_scan": True, "pan_and_scan_min_crop_size": 20,
                    "pan_and_scan_max_num_crops": 4, "pan_and_scan_min_ratio_to_activate": 1.2}),
    ]:  # fmt: skip
        original = kind(model)(**SMALL[model])
        assert assert_same_outcome(nd.accelerate(original), original, PHOTOS[0], **settings)


def test_an_image_in_several_blocks(kind):
    original, image = kind("ViT")(**SMALL["ViT"]), photo(2100, 2100)
    assert assert_same_outcome(nd.accelerate(original), original, image)


def test_videos():
    pytest.importorskip("torchvision")
    original = transformers.Qwen2VLVideoProcessor(**SMALL["Qwen2VL"])
    fast, frames = nd.accelerate(original), noise(4, 60, 90, 3)
    planes = torch.from_numpy(frames).permute(0, 3, 1, 2)
    for video in (frames, planes, planes.contiguous(), planes / 255, [PHOTOS[0], PHOTOS[2]]):
        assert assert_same_outcome(fast, original, [video], return_tensors="pt")


@pytest.mark.once
def test_a_result_never_shares_memory_with_the_image(kind):
    fast = nd.accelerate(kind("ViT")(do_resize=False, do_rescale=False, do_normalize=False))
    planes = noise(3, 20, 30)
    for image in (photo(20, 30), noise(20, 30, 3), planes, torch.from_numpy(planes), planes / 255):
        before = np.asarray(image).copy()
        fast(image).pixel_values[0][...] = 7
        assert (np.asarray(image) == before).all()


@pytest.mark.once
@pytest.mark.parametrize("return_tensors", [None, "np"])
def test_a_result_never_shares_memory_with_the_video(return_tensors):
    pytest.importorskip("torchvision")
    fast, video = nd.accelerate(transformers.VideoMAEVideoProcessor()), noise(2, 3, 20, 30)
    steps = dict.fromkeys(("do_resize", "do_center_crop", "do_rescale", "do_normalize"), False)
    (result,) = fast([video], **steps, return_tensors=return_tensors).values()
    assert (np.asarray(result[0]) == video).all()
    assert not np.shares_memory(result[0], video)


@pytest.mark.once
def test_a_step_that_fails_its_probe_is_left_to_the_original(kind, monkeypatch):
    """As if a later release had changed its arithmetic."""
    original = kind("ViT")(**SMALL["ViT"])
    backend, calls = type(original).__base__, Counter()
    usual = backend.resize

    def darker(self, image, *arguments, **settings):
        calls[getattr(image, "shape", ())[-2:]] += 1
        return usual(self, image, *arguments, **settings) // 2

    monkeypatch.setattr(backend, "resize", darker)
    fast = nd.accelerate(original)
    assert assert_same_outcome(fast, original, PHOTOS[0])
    calls.clear()
    assert assert_same_outcome(fast, original, PHOTOS[0])
    assert calls == {(75, 110): 2}


@pytest.mark.once
def test_a_users_own_steps_stay_in_force(kind):
    class Own(kind("CLIP")):
        def convert_to_rgb(self, image, **settings):
            return super().convert_to_rgb(image, **settings) // 2

        def normalize(self, image, mean, std, **settings):
            return super().normalize(image - image.max(), mean, std, **settings)

    original = Own(**SMALL["CLIP"])
    fast = nd.accelerate(original)
    assert isinstance(fast, Own)
    for image in (PHOTOS[0], noise(50, 60, 3) // 3):
        assert assert_same_outcome(fast, original, image)


@pytest.mark.once
def test_the_copy_is_independent_and_saves_as_the_original(kind, tmp_path):
    original = kind("CLIP")(**SMALL["CLIP"])
    settings, fast = original.to_dict(), nd.accelerate(original)
    fast(PHOTOS)
    assert type(original) is kind("CLIP")
    assert repr(fast) == repr(original)
    fast.save_pretrained(tmp_path)
    loaded = transformers.AutoImageProcessor.from_pretrained(tmp_path, backend=original.backend)
    assert (type(loaded), loaded.to_json_string()) == (type(original), original.to_json_string())

    fast.size.shortest_edge, fast.image_mean = 50, [0.0, 0.1, 0.2]
    assert original.to_dict() == settings
    expected = original(PHOTOS, size={"shortest_edge": 50}, image_mean=fast.image_mean)
    for each in (fast, pickle.loads(pickle.dumps(fast)), copy.deepcopy(fast), nd.accelerate(fast)):
        assert type(each).__mro__[1:] == type(fast).__mro__[1:]
        assert_same_results(each(PHOTOS), expected)


@pytest.mark.once
def test_a_pipeline(kind):
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8,
        image_size=(40, 36), patch_size=4,
    )  # fmt: skip
    model, original = (
        transformers.ViTForImageClassification(config).eval(),
        kind("ViT")(**SMALL["ViT"]),
    )
    ours, theirs = (
        transformers.pipeline("image-classification", model, image_processor=each, device="cpu")
        for each in (nd.accelerate(original), original)
    )
    assert type(ours.image_processor) is not type(original)
    assert ours(PHOTOS, batch_size=2) == theirs(PHOTOS, batch_size=2)


@pytest.mark.once
@pytest.mark.filterwarnings("ignore:Passing `min_pixels`")
def test_a_multimodal_processor_with_max_pixels(kind):
    pytest.importorskip("torchvision")
    tokenizer = transformers.Qwen2Tokenizer()
    tokenizer.add_tokens(["<|image_pad|>", "<|video_pad|>"], special_tokens=True)
    parts = kind("Qwen2VL")(), tokenizer, transformers.Qwen2VLVideoProcessor()
    original, fast = (transformers.Qwen2VLProcessor(*parts) for _ in range(2))
    with pytest.raises(nd.ArgumentTypeError, match="pass its image_processor"):
        nd.accelerate(fast)
    fast.image_processor = nd.accelerate(fast.image_processor)
    inputs = {"images": photo(150, 220), "text": "<|image_pad|>", "return_tensors": "pt"}
    for limit in (56 * 84, 112 * 168):
        assert assert_same_outcome(fast, original, **inputs, max_pixels=limit)
        assert 0 < fast(**inputs, max_pixels=limit).input_ids.numel() <= limit // 28**2


@pytest.mark.once
def test_a_loader_with_a_spawned_worker():
    pytest.importorskip("torchvision")
    original = transformers.ViTImageProcessor(**SMALL["ViT"])
    fast = nd.accelerate(original)
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "batch_size": 3}
    (batch,) = torch.utils.data.DataLoader(PHOTOS, collate_fn=fast, **options)
    assert_same_results(batch, original(PHOTOS))


@pytest.mark.once
def test_the_pil_backend_needs_no_pytorch():
    program = (
        "import sys; sys.modules['torch'] = sys.modules['torchvision'] = None\n"
        "import ndcore as nd, transformers; from PIL import Image\n"
        "original, image = transformers.CLIPImageProcessorPil(), Image.effect_noise((90, 70), 50)\n"
        "ours, theirs = (p(image.convert('RGB')) for p in (nd.accelerate(original), original))\n"
        "print((ours.pixel_values[0] == theirs.pixel_values[0]).all())"
    )
    done = run_python("-c", program)
    assert done.stdout == "True\n", done.stderr


@pytest.mark.once
@pytest.mark.parametrize("value", [None, "openai/clip", transformers.ViTImageProcessorPil, len])
def test_anything_else_is_an_error(value):
    with pytest.raises(nd.ArgumentTypeError, match="needs an image or video processor"):
        nd.accelerate(value)
