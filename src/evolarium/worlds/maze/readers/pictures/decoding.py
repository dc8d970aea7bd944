"""A picture file as RGB."""

from PIL import Image, ImageStat

from evolarium.core.pictures import open_picture


def decode(content: bytes) -> Image.Image:
    """Upright, and where it is transparent, laid on white. Walls that are all white are laid on black."""
    picture = open_picture(
        content, "it is not UTF-8 text, a picture or a 256-byte .maz file. Save it as UTF-8 or as PNG."
    )
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    drawn = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
    all_white = sum(drawn.h[200:]) > 0.97 * drawn.count[0]
    page = Image.new("RGB", picture.size, "black" if all_white else "white")
    page.paste(picture, mask=picture)
    return page
