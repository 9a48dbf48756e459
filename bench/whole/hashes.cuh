// Searches the passwords of six lower-case letters for one whose SHA-1 is known.
namespace hashes {

__host__ __device__ uint32_t rotate(uint32_t x, int n)
{
    return x << n | x >> (32 - n);
}

// Of a message that fits one block.
__host__ __device__ void sha1(const unsigned char *message, int length, uint32_t *hash)
{
    uint32_t w[80] = {};
    for (int i = 0; i < length; i++)
        w[i / 4] |= message[i] << (24 - i % 4 * 8);
    w[length / 4] |= 0x80u << (24 - length % 4 * 8);
    w[15] = length * 8;
    for (int i = 16; i < 80; i++)
        w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);

    uint32_t a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
    for (int i = 0; i < 80; i++) {
        uint32_t f = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
        uint32_t next = rotate(a, 5) + f + e + w[i];
        e = d, d = c, c = rotate(b, 30), b = a, a = next;
    }
    hash[0] = a + 0x67452301, hash[1] = b + 0xefcdab89, hash[2] = c + 0x98badcfe;
    hash[3] = d + 0x10325476, hash[4] = e + 0xc3d2e1f0;
}

__host__ __device__ void spell(uint64_t number, int length, int letters, unsigned char *word)
{
    for (int i = 0; i < length; i++, number /= letters)
        word[i] = 'a' + number % letters;
}

__constant__ uint32_t target[5];

__global__ void search(uint64_t first, int length, int letters, unsigned long long *found)
{
    uint64_t number = first + blockIdx.x * blockDim.x + threadIdx.x;
    unsigned char word[16];
    uint32_t hash[5];
    spell(number, length, letters, word);
    sha1(word, length, hash);
    for (int i = 0; i < 5; i++)
        if (hash[i] != target[i])
            return;
    atomicMin(found, number);
}

static int main()
{
    int length = 6, letters = 26, batch = 1 << 22;
    uint32_t hash[5];
    sha1((const unsigned char *)"kernel", length, hash);
    CHECK(cudaMemcpyToSymbol(target, hash, sizeof hash));
    unsigned long long *found = upload(std::vector<unsigned long long>{~0ull});

    run_steps(cdiv(pow(letters, length), batch),
              [&](int i) { search<<<batch / 256, 256>>>((uint64_t)i * batch, length, letters, found); });
    unsigned char word[16] = {};
    spell(download(found, 1)[0], length, letters, word);
    printf("the password is %s\n", word);
    return strcmp((char *)word, "kernel") != 0;
}

} // namespace hashes
