package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	_ "image/jpeg"
	_ "image/png"
	"slices"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp" // for image.Decode
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/tiff" // for image.Decode
	_ "golang.org/x/image/webp"

	"genbound/internal/dataset/disk"
)

// How one picture's file becomes pixels.

const maxPicturePixels = 1 << 28

// pictureHeader is what a picture is, before it is decoded.
type pictureHeader struct {
	Shape       // once it is upright
	format      string
	isDeep      bool // it has 16 bits a value
	orientation int  // as EXIF numbers them, with 1 for upright
}

func (r Reading) inspectPicture(content []byte) (h pictureHeader, err error) {
	const mostPerByte = 1032 * 8 // a PNG of one bit a pixel, at deflate's best
	const fewPixels = 1 << 22    // which any file may claim, since a blank WebP is tiny
	config, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return h, fmt.Errorf("it is no whole PNG, JPEG, WebP, BMP, GIF or TIFF picture (%w); remove it, or "+
			"save it as one", err)
	}
	h = pictureHeader{Shape{Channels: 3, Height: config.Height, Width: config.Width}, format, false, 1}
	if palette, hasPalette := config.ColorModel.(color.Palette); !hasPalette {
		h.isDeep = slices.Contains([]color.Model{color.Gray16Model, color.RGBA64Model, color.NRGBA64Model},
			config.ColorModel)
		if config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model {
			h.Channels = 1
		}
	} else if len(palette) > 0 && isGrey(palette) {
		h.Channels = 1
	}
	area := product([]int{h.Height, h.Width})
	if area == 0 || area > float64(min(maxPicturePixels, max(fewPixels, mostPerByte*len(content)))) {
		return h, fmt.Errorf("it claims to be %v, past the limit of %d pixels or what it can hold; remove it",
			h.Shape, maxPicturePixels)
	}
	if !r.Lenient {
		h.orientation = orientationOf(content, format)
	}
	if h.orientation > 4 {
		h.Height, h.Width = h.Width, h.Height
	}
	return h, nil
}

func isGrey(palette color.Palette) bool {
	return !slices.ContainsFunc(palette, func(c color.Color) bool { r, g, b, _ := c.RGBA(); return r != g || g != b })
}

var exifFormats = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "webp": imagemeta.WebP, "tiff": imagemeta.TIFF,
}

// orientationOf is 1 for a picture whose EXIF is absent or damaged, as it is for a viewer.
func orientationOf(content []byte, format string) int {
	orientation := 1
	if exifFormat, mayHaveEXIF := exifFormats[format]; mayHaveEXIF {
		_, _ = imagemeta.Decode(imagemeta.Options{
			R: bytes.NewReader(content), ImageFormat: exifFormat, Sources: imagemeta.EXIF,
			ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
				return tag.Tag == "Orientation" && tag.Namespace == "IFD0"
			},
			HandleTag: func(tag imagemeta.TagInfo) error {
				if value, ok := tag.Value.(uint16); ok && value >= 1 && value <= 8 {
					orientation = int(value)
				}
				return imagemeta.ErrStopWalking
			},
		})
	}
	return orientation
}

// decodePicture gives a picture upright, opaque and resized, and says whether it had transparency.
func (r Reading) decodePicture(content []byte, h pictureHeader) (_ draw.RGBA64Image, wasTransparent bool, err error) {
	if err := checkMemory(24 * h.Positions()); err != nil {
		return nil, false, fmt.Errorf("it has %w", err)
	}
	decoded, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, false, disk.Damaged(err)
	}
	if size := decoded.Bounds().Size(); size.X*size.Y != h.Positions() {
		return nil, false, errors.New("its first frame does not fill it; save it as PNG")
	}
	if h.format == "webp" {
		widenRange(decoded)
	}
	var picture draw.RGBA64Image
	switch opaque, canTell := decoded.(interface{ Opaque() bool }); {
	case canTell && opaque.Opaque():
		picture = newCanvas(decoded.Bounds(), h.isDeep)
		draw.Draw(picture, picture.Bounds(), decoded, image.Point{}, draw.Src)
	case r.Lenient:
		picture = withoutAlpha(decoded)
	default:
		picture, wasTransparent = onPlainGround(decoded), true
	}
	if h.orientation > 1 {
		picture = upright(picture, h)
	}
	return resized(picture, int(r.Resize)), wasTransparent, nil
}

func newCanvas(bounds image.Rectangle, isDeep bool) draw.RGBA64Image {
	if isDeep {
		return image.NewRGBA64(bounds)
	}
	return image.NewRGBA(bounds)
}

// widenRange mends a lossy WebP. Its black is 16 and its white 235, but package image takes them to be 0 and 255.
func widenRange(picture image.Image) {
	planes, isLossy := picture.(*image.YCbCr)
	if withAlpha, ok := picture.(*image.NYCbCrA); ok {
		planes, isLossy = &withAlpha.YCbCr, true
	}
	if !isLossy {
		return
	}
	stretch := func(plane []uint8, centre, target, factor float64) {
		for i, value := range plane {
			plane[i] = uint8(min(255, max(0, (float64(value)-centre)*factor+target+0.5)))
		}
	}
	stretch(planes.Y, 16, 0, 255.0/219)
	stretch(planes.Cb, 128, 128, 255.0/224)
	stretch(planes.Cr, 128, 128, 255.0/224)
}

func withoutAlpha(picture image.Image) *image.RGBA {
	opaque := image.NewRGBA(picture.Bounds())
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			c, _ := color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
			if plain, ok := picture.(*image.RGBA); ok {
				c = color.NRGBA(plain.RGBAAt(x, y))
			}
			opaque.SetRGBA(x, y, color.RGBA{c.R, c.G, c.B, 255})
		}
	}
	return opaque
}

// onPlainGround lays a picture on white, or on black if it is drawn in white alone and would vanish.
func onPlainGround(picture image.Image) *image.RGBA64 {
	laid := image.NewRGBA64(picture.Bounds())
	layOn := func(ground image.Image) (isWhite bool) {
		draw.Draw(laid, laid.Rect, ground, image.Point{}, draw.Src)
		draw.Draw(laid, laid.Rect, picture, image.Point{}, draw.Over)
		for i := 0; i < len(laid.Pix); i += 2 { // the high bytes
			if laid.Pix[i] != 0xff {
				return false
			}
		}
		return true
	}
	if layOn(image.White) {
		layOn(image.Black)
	}
	return laid
}

// upright turns or mirrors a picture as its EXIF says.
func upright(picture draw.RGBA64Image, h pictureHeader) draw.RGBA64Image {
	width, height := float64(h.Width), float64(h.Height) // of the result
	turn := [...]f64.Aff3{
		2: {-1, 0, width, 0, 1, 0}, 3: {-1, 0, width, 0, -1, height}, 4: {1, 0, 0, 0, -1, height},
		5: {0, 1, 0, 1, 0, 0}, 6: {0, -1, width, 1, 0, 0}, 7: {0, -1, width, -1, 0, height},
		8: {0, 1, 0, -1, 0, height},
	}[h.orientation]
	turned := newCanvas(image.Rect(0, 0, h.Width, h.Height), picture.ColorModel() == color.RGBA64Model)
	draw.NearestNeighbor.Transform(turned, turn, picture, picture.Bounds(), draw.Src, nil)
	return turned
}

// byteOf rounds a value of 16 bits.
func byteOf(value uint16) uint8 { return uint8((uint32(value) + 128) / 257) }

// storePlanes writes the first of a picture's colours as a split has them.
func storePlanes[T any](to []T, picture image.RGBA64Image, convert func(uint16) T) {
	size := picture.Bounds().Size()
	positions := size.X * size.Y
	for y := range size.Y {
		for x := range size.X {
			c, at := picture.RGBA64At(x, y), y*size.X+x
			if to[at] = convert(c.R); len(to) > positions {
				to[positions+at], to[2*positions+at] = convert(c.G), convert(c.B)
			}
		}
	}
}

func fractionOf(value uint16) float32 { return float32(value) / 0xffff }
